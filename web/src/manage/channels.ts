import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import { gateway } from "../gateway/operator.ts";
import type { AccountStatus, OutboxEntry, SenderPairing } from "../gateway/protocol.d.ts";
import { confirm } from "../ui/confirm.ts";
import { AppElement } from "../ui/element.ts";
import { visible } from "../ui/format.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { action, badge, entry, facts, list, name, page, poll, section, when } from "./parts.ts";
import { titles } from "./views.ts";

const say = words({
  en: {
    lead: "The chat apps that reach your assistant, and who may write to it there.",
    accounts: "Chat apps",
    noAccounts: "No chat app is connected. Run “moltbot channels add” in a terminal to connect one.",
    connected: "Connected",
    connecting: "Connecting",
    off: "Off",
    down: "Not connected",
    requests: "Waiting to be let in",
    compare: "Anybody can choose any name. Approve a code only if the person has told it to you.",
    approve: "Approve",
    asOwner: "This is me",
    confirmOwner: (who: string) =>
      `${who} will have all your rights: your files, your memory and a say in approvals.`,
    makeOwner: "Make owner",
    reject: "Reject",
    people: "Paired people",
    noPeople: "Nobody is paired. A stranger who writes is given a code, and waits here for your approval.",
    owner: "Owner",
    guest: "Guest",
    remove: "Remove",
    confirmRemove: (who: string) => `Remove ${who}? They will have to pair again.`,
    unsent: "Not sent",
    failed: "Failed",
    waiting: "Waiting",
    retry: "Retry",
    drop: "Discard",
    confirmDrop: "Discard this message? It will never be sent.",
  },
  zh: {
    lead: "连接到助手的聊天应用，以及可以在其中与它对话的人。",
    accounts: "聊天应用",
    noAccounts: "尚未连接聊天应用。在终端运行“moltbot channels add”即可连接。",
    connected: "已连接",
    connecting: "连接中",
    off: "已关闭",
    down: "未连接",
    requests: "等待批准",
    compare: "名字可以随意填写。请只批准对方亲自告诉你的配对码。",
    approve: "批准",
    asOwner: "这是我本人",
    confirmOwner: (who) => `${who} 将拥有你的全部权限，包括文件、记忆和审批权。`,
    makeOwner: "设为所有者",
    reject: "拒绝",
    people: "已配对的人",
    noPeople: "还没有人配对。陌生人发来消息时会收到配对码，并在这里等待你批准。",
    owner: "所有者",
    guest: "访客",
    remove: "移除",
    confirmRemove: (who) => `移除 ${who}？对方需要重新配对。`,
    unsent: "未发出的消息",
    failed: "发送失败",
    waiting: "等待发送",
    retry: "重试",
    drop: "丢弃",
    confirmDrop: "丢弃这条消息？它将不再发送。",
  },
});

const POLL_MS = 3000;

const keyOf = ({ channel, accountId, id }: SenderPairing) => `${channel}/${accountId}/${id}`;

@customElement("molt-channels")
export class Channels extends AppElement {
  readonly #state = new Query(this, () =>
    Promise.all([
      gateway.call("channels.status", {}),
      gateway.call("channels.pairing.list", {}),
      gateway.call("outbox.list", {}),
    ]),
  );

  connectedCallback() {
    super.connectedCallback();
    poll(this, POLL_MS, this.#state.refresh);
  }

  render() {
    const body = this.#state.render(
      ([{ channelOrder = [], channelAccounts = {} }, { requests = [], paired = [] }, outbox]) => {
        const accounts = channelOrder.flatMap((app) =>
          channelAccounts[app].map((status) => ({ app, status })),
        );
        const unsent = [...outbox.failed, ...outbox.waiting];
        const waiting = [facts(say.compare), list(requests, keyOf, (sender) => this.#request(sender))];
        const letter = (one: OutboxEntry) => this.#letter(one, outbox.failed.includes(one));
        return [
          requests.length ? section(say.requests, waiting) : nothing,
          section(
            say.accounts,
            list(
              accounts,
              ({ app, status }) => `${app}/${status.accountId}`,
              ({ app, status }) => this.#account(app, status),
              say.noAccounts,
            ),
          ),
          unsent.length
            ? section(
                say.unsent,
                list(unsent, ({ id }) => id, letter),
              )
            : nothing,
          section(
            say.people,
            list(paired, keyOf, (sender) => this.#person(sender), say.noPeople),
          ),
        ];
      },
    );
    return page(titles.channels, say.lead, body);
  }

  #label(app = "", account = "default") {
    const label = this.#state.value?.[0].channelLabels?.[app] ?? app;
    return account === "default" ? label : `${label} (${account})`;
  }

  #account(app: string, { accountId, enabled, running, connected, name: known, lastError }: AccountStatus) {
    const trouble = () => (running && !lastError ? badge(say.connecting, "warn") : badge(say.down, "danger"));
    return html`<div class="row">
        <strong class="grow">${name(this.#label(app, accountId))}</strong>
        ${connected ? badge(say.connected, "good") : enabled ? trouble() : badge(say.off)}
      </div>
      ${facts(known && name(known), enabled && lastError && name(lastError))}`;
  }

  #about({ channel, accountId, id = "", name: chosen, sinceMs = 0 }: SenderPairing, mark: unknown) {
    return html`<p>${name(chosen || id)} ${mark}</p>
      ${facts(this.#label(channel, accountId), name(id), when(sinceMs))}`;
  }

  #request(sender: SenderPairing) {
    const [channel, code] = [sender.channel ?? "", sender.code ?? ""];
    const approve = async (owner: boolean) => {
      if (owner && !(await confirm(say.confirmOwner(described(sender)), say.makeOwner))) return;
      await gateway.call("channels.pairing.approve", { channel, code, owner }).finally(this.#state.refresh);
    };
    return entry(
      this.#about(sender, html`<code class="pairing-code">${code}</code>`),
      action(say.approve, code, () => approve(false), "primary"),
      action(say.asOwner, code, () => approve(true)),
      action(say.reject, code, () => this.#forget(sender)),
    );
  }

  #person(sender: SenderPairing) {
    const who = described(sender);
    const remove = async () => (await confirm(say.confirmRemove(who), say.remove)) && this.#forget(sender);
    return entry(
      this.#about(sender, sender.owner ? badge(say.owner, "warn") : badge(say.guest)),
      action(say.remove, who, remove, "danger"),
    );
  }

  #forget({ channel = "", accountId, id = "" }: SenderPairing) {
    return gateway.call("channels.pairing.revoke", { channel, accountId, id }).finally(this.#state.refresh);
  }

  #letter({ id, channel, to, text, reason, queuedAtMs }: OutboxEntry, hasFailed: boolean) {
    const call = (method: "outbox.retry" | "outbox.drop") =>
      gateway.call(method, { id }).finally(this.#state.refresh);
    const drop = async () => (await confirm(say.confirmDrop, say.drop)) && call("outbox.drop");
    const [app, account] = channel.split("/");
    return entry(
      html`<p><bdi>${text}</bdi> ${hasFailed ? badge(say.failed, "danger") : badge(say.waiting)}</p>
        ${reason ? html`<p class="small failure">${reason}</p>` : nothing}
        ${facts(this.#label(app, account), name(to), when(queuedAtMs))}`,
      hasFailed ? action(say.retry, text, () => call("outbox.retry")) : nothing,
      action(say.drop, text, drop, "danger"),
    );
  }
}

const described = ({ name, id }: SenderPairing) => visible(`${name} (${id})`);
