// The service worker behind notifications. It sees no request and stores nothing: a click brings the app forward.

declare const clients: {
  matchAll(options: object): Promise<{ frameType: string; focus(): Promise<unknown> }[]>;
  openWindow(url: string): Promise<unknown>;
};

interface Click extends Event {
  notification: Notification;
  waitUntil(work: Promise<unknown>): void;
}

async function bringForward() {
  const pages = await clients.matchAll({ type: "window", includeUncontrolled: true });
  await (pages.find(({ frameType }) => frameType !== "nested")?.focus() ?? clients.openWindow(".."));
}

addEventListener("notificationclick", (event) => {
  (event as Click).notification.close();
  (event as Click).waitUntil(bringForward());
});

export {};
