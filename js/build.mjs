// Builds the committed bundle; with --check, fails when that bundle is not what the source gives.
import { readFileSync } from "node:fs";
import { build } from "esbuild";

const checking = process.argv.includes("--check");
const { outputFiles = [] } = await build({
  entryPoints: { editor: "src/index.tsx" },
  outdir: "../vidlab/lab/static",
  bundle: true,
  minify: true,
  format: "esm",
  target: ["chrome120", "firefox124", "safari17.4"],
  write: !checking,
});

for (const file of outputFiles) {
  if (readFileSync(file.path, "utf8") !== file.text) {
    console.error(`${file.path} is stale: run "npm run build" in js/ and commit the result.`);
    process.exitCode = 1;
  }
}
