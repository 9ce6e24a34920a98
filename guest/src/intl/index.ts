import type { Library } from "../host.ts";

export const intl: Library = {};
