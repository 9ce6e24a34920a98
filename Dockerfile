FROM rust:1.95-trixie AS build
RUN apt-get update && apt-get install -y --no-install-recommends jq npm
WORKDIR /src
COPY . .
RUN packaging/archive /dist && mkdir /dist/root && tar -xzf /dist/*.tar.gz -C /dist/root --strip-components 1

FROM debian:trixie-slim
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git tini tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 moltbot
COPY --from=build /dist/root /usr/local
USER moltbot
WORKDIR /home/moltbot
VOLUME /home/moltbot
EXPOSE 18789 18793
HEALTHCHECK CMD ["moltbot", "gateway", "status"]
ENTRYPOINT ["tini", "--", "moltbot"]
CMD ["gateway"]
