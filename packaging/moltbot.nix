{
  lib,
  rustPlatform,
  importNpmLock,
  installShellFiles,
  nodejs,
  src,
}:
let
  # The lockfiles give each package's hash but no address, so that they work with any mirror.
  withAddress =
    path: module:
    let
      name = module.name or (lib.last (lib.splitString "node_modules/" path));
      file = "${baseNameOf name}-${module.version}.tgz";
    in
    module // lib.optionalAttrs (path != "") { resolved = "https://registry.npmjs.org/${name}/-/${file}"; };

  # Cargo's build scripts run `npm ci`, which has no network here. This points it at the store.
  installOffline =
    folder:
    let
      lock = lib.importJSON "${src}/${folder}/package-lock.json";
      rewritten = importNpmLock {
        npmRoot = "${src}/${folder}";
        packageLock = lock // {
          packages = lib.mapAttrs withAddress lock.packages;
        };
      };
    in
    "cp --no-preserve=mode ${rewritten}/package*.json ${folder}/";
in
rustPlatform.buildRustPackage {
  pname = "moltbot";
  inherit ((lib.importTOML "${src}/Cargo.toml").workspace.package) version;
  inherit src;
  cargoLock.lockFile = "${src}/Cargo.lock";

  nativeBuildInputs = [
    installShellFiles
    nodejs
  ];
  postPatch = lib.concatMapStringsSep "\n" installOffline [
    "guest"
    "web"
  ];
  preBuild = "export npm_config_cache=$TMPDIR/npm";

  # The tests make namespaces and run the system's programs, which a Nix build does not allow.
  doCheck = false;

  postInstall = ''
    $out/bin/moltbot man $out/share/man/man1
    installShellCompletion --cmd moltbot \
      --bash <($out/bin/moltbot completion --shell bash) \
      --fish <($out/bin/moltbot completion --shell fish) \
      --zsh <($out/bin/moltbot completion --shell zsh)
  '';

  meta = {
    description = "A personal AI assistant that has no shell";
    license = with lib.licenses; [
      asl20
      mit
    ];
    mainProgram = "moltbot";
  };
}
