import { cp, rm } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";

/** What the gateway checks A2UI messages against, and where `@a2ui/web_core` keeps each. */
const A2UI_SCHEMAS = {
  v0_8: "v0_8/schemas/server_to_client_with_standard_catalog.json",
  v0_9: "v0_9/schemas/server_to_client.json",
  types: "v0_9/schemas/common_types.json",
  basic: "v0_9/schemas/catalogs/basic/catalog.json",
  minimal: "v0_9/schemas/catalogs/minimal/catalog.json",
};

/** Builds the pages of the folder `web` into `site`. Cargo keeps its npm `packages` outside the checkout. */
export async function buildSite(web: string, site: string, packages = join(web, "node_modules")) {
  await rm(site, { recursive: true, force: true });
  await cp(join(web, "public"), site, { recursive: true });
  for (const [name, path] of Object.entries(A2UI_SCHEMAS)) {
    await cp(join(packages, "@a2ui/web_core/src", path), join(site, "a2ui", `${name}.json`));
  }
  await build({
    absWorkingDir: web,
    entryPoints: {
      app: "src/main.ts",
      "canvas-frame": "src/canvas/frame.ts",
      "canvas-surfaces": "src/canvas/surfaces.ts",
      notifier: "src/node/notifier.ts",
      "talk-capture": "src/talk/capture.ts",
    },
    outdir: site,
    chunkNames: "chunks/[name]-[hash]",
    nodePaths: [packages],
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox128", "safari17.5"],
    logLevel: "error",
  });
}
