import { html, nothing } from "lit";
import { customElement } from "lit/decorators.js";
import { ownDeviceId } from "../gateway/identity.ts";
import { gateway } from "../gateway/operator.ts";
import type { NodeInfo, PairedDevice, PairingRequest } from "../gateway/protocol.d.ts";
import { confirm } from "../ui/confirm.ts";
import { AppElement } from "../ui/element.ts";
import { visible } from "../ui/format.ts";
import { words } from "../ui/language.ts";
import { Query } from "../ui/query.ts";
import { action, badge, entry, facts, list, name, page, section, when } from "./parts.ts";
import { titles } from "./views.ts";

const say = words({
  en: {
    lead: "The browsers, apps and machines that may connect to this gateway.",
    requests: "Waiting to be paired",
    compare: "Approve a device only if it is yours and shows the same code.",
    wants: (rights: string) => `Asks for: ${rights}`,
    approve: "Approve",
    reject: "Reject",
    paired: "Paired devices",
    noDevices: "No device is paired.",
    own: "This browser",
    online: "Online",
    offline: "Offline",
    remove: "Remove",
    confirmRemove: (device: string) => `Remove ${device}? It is disconnected at once, and must pair again.`,
    confirmOwn: "Remove this browser? You will be signed out.",
    nodes: "Nodes",
    noNodes:
      "A node is a phone or another computer that lends the agent its camera, screen or programs. None is paired.",
    rights: {
      node: "offering commands as a node",
      "operator.admin": "full control",
      "operator.write": "chatting",
      "operator.read": "reading",
      "operator.approvals": "answering approvals",
      "operator.pairing": "pairing others",
    } as Record<string, string>,
  },
  zh: {
    lead: "可以连接此网关的浏览器、应用和机器。",
    requests: "等待配对",
    compare: "请只批准属于你、且显示相同配对码的设备。",
    wants: (rights) => `申请权限：${rights}`,
    approve: "批准",
    reject: "拒绝",
    paired: "已配对的设备",
    noDevices: "还没有配对的设备。",
    own: "当前浏览器",
    online: "在线",
    offline: "离线",
    remove: "移除",
    confirmRemove: (device) => `移除 ${device}？它会立即断开，且需要重新配对。`,
    confirmOwn: "移除当前浏览器？你将退出登录。",
    nodes: "节点",
    noNodes: "节点是把相机、屏幕或程序提供给智能体使用的手机或电脑。目前还没有配对的节点。",
    rights: {
      node: "作为节点提供命令",
      "operator.admin": "完全控制",
      "operator.write": "对话",
      "operator.read": "只读",
      "operator.approvals": "处理审批",
      "operator.pairing": "配对其他设备",
    },
  },
});

const SHORT_ID = 12;

const nameOf = ({ displayName, clientId }: PairedDevice | PairingRequest) => displayName || clientId;
const presence = (isOnline?: boolean) => (isOnline ? badge(say.online, "good") : badge(say.offline));
const rights = (roles: string[], scopes: string[]) =>
  [...roles.filter((role) => role !== "operator"), ...scopes]
    .map((right) => say.rights[right] ?? visible(right))
    .join(", ");

@customElement("molt-devices")
export class Devices extends AppElement {
  readonly #state = new Query(
    this,
    () => Promise.all([gateway.call("device.pair.list", {}), gateway.call("node.list", {})]),
    ["device.pair.requested", "device.pair.resolved", "presence"],
  );

  render() {
    const body = this.#state.render(([{ pending, paired }, { nodes }]) => {
      const waiting = [
        facts(say.compare),
        list(
          pending,
          ({ requestId }) => requestId,
          (one) => this.#request(one),
        ),
      ];
      return [
        pending.length ? section(say.requests, waiting) : nothing,
        section(
          say.paired,
          list(
            paired,
            ({ deviceId }) => deviceId,
            (one) => this.#device(one),
            say.noDevices,
          ),
        ),
        section(
          say.nodes,
          list(nodes, ({ nodeId }) => nodeId, node, say.noNodes),
        ),
      ];
    });
    return page(titles.devices, say.lead, body);
  }

  #request(request: PairingRequest) {
    const { requestId, code, platform, remoteIp, role, scopes, ts } = request;
    const decide = (method: "device.pair.approve" | "device.pair.reject") => () =>
      gateway.call(method, { requestId }).finally(this.#state.refresh);
    return entry(
      html`<p>${name(nameOf(request))} <code class="pairing-code">${code}</code></p>
        <p class="small">${say.wants(rights([role], scopes))}</p>
        ${facts(name(platform), remoteIp, when(ts))}`,
      action(say.approve, code, decide("device.pair.approve"), "primary"),
      action(say.reject, code, decide("device.pair.reject")),
    );
  }

  #device(device: PairedDevice) {
    const { deviceId, platform, remoteIp, roles, scopes, connected, createdAtMs } = device;
    const isOwn = deviceId === ownDeviceId();
    const remove = async () => {
      if (!(await confirm(isOwn ? say.confirmOwn : say.confirmRemove(visible(nameOf(device))), say.remove)))
        return;
      await gateway.call("device.pair.remove", { deviceId }).finally(this.#state.refresh);
    };
    return entry(
      html`<p>${name(nameOf(device))} ${isOwn ? badge(say.own, "good") : presence(connected)}</p>
        ${facts(rights(roles, scopes), name(platform), remoteIp, deviceId.slice(0, SHORT_ID), when(createdAtMs))}`,
      action(say.remove, nameOf(device), remove, "danger"),
    );
  }
}

function node({ displayName = "", platform = "", version, remoteIp, commands = [], connected }: NodeInfo) {
  return html`<p>${name(displayName)} ${presence(connected)}</p>
    ${facts(name(platform), version && name(version), remoteIp)}
    <p class="row chips">${commands.map((command) => html`<code>${name(command)}</code>`)}</p>`;
}
