// Choosing what to upload of a folder. This is the rule of bots/excludes.py, which the server applies
// again, so in doubt a file is sent.
"use strict";

const NEVER_A_BOTS = new RegExp(
  String.raw`^(?:__pycache__|__MACOSX|Thumbs\.db|desktop\.ini|\.(?:DS_Store|_.*|nfs.*|.*\.sw[op]|keep|idea|vs|vscode` +
    String.raw`|git.*|hg.*|svn|bzr|jj` +
    String.raw`|env|env\..*|envrc|netrc|npmrc|pypirc|ssh|aws|azure|gnupg|docker|kube|secrets?|.*_history` +
    String.raw`|cache|.*_cache|coverage|hypothesis|ipynb_checkpoints|gradle|venv|direnv|tox|nox))$`,
);
const MARKS_OF_GENERATED = [
  "pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "run.sqlite", ".referee-starting", ".origins", "bots/.origins",
];
const MANIFEST = /(^|\/)bot\.toml(\.txt)?$/i;
const TOML_STRING = String.raw`"(?:[^"\\\n]|\\.)*"|'[^'\n]*'`;

const isClutter = (name) => NEVER_A_BOTS.test(name);
const folderOf = (path) => path.slice(0, path.lastIndexOf("/") + 1);
const pathsAlong = (path) => path.split("/").map((_, at, parts) => parts.slice(0, at + 1).join("/"));

async function excludePatterns(manifest) {
  const bytes = new Uint8Array(await manifest.slice(0, 65536).arrayBuffer());
  const text = new TextDecoder({ 255: "utf-16le", 254: "utf-16be" }[bytes[0]] ?? "utf-8").decode(bytes);
  const line = String.raw`^[ \t]*["']?exclude["']?[ \t]*=[ \t]*(${TOML_STRING}|\[(?:${TOML_STRING}|#.*$|[\s,])*\])`;
  const value = text.replace(/("""|''')[^]*?\1/g, '""').match(new RegExp(line, "m"))?.[1] ?? "";
  return (value.match(new RegExp(`#.*|${TOML_STRING}`, "g")) ?? []).flatMap((item) => {
    try {
      return matcher(item[0] === "'" ? item.slice(1, -1) : JSON.parse(item));
    } catch {
      return []; // a comment, or a pattern that only the server can read
    }
  });
}

function matcher(given) {
  const pattern = given.replaceAll("\\", "/").replace(/\/+$/, "").replace(/^\*\*\//, "");
  const source = pattern.replace(/^(\.\/)?\/*/, "").replace(/\*+|\[(!?)(\]?[^\]]*)\]|[^\w]/gu, (piece, not, set) => {
    if (set) return `[${not && "^"}${set.replace(/[\]^]/g, "\\$&")}]`;
    return piece[0] === "*" ? ".*" : piece === "?" ? "." : `\\u{${piece.codePointAt(0).toString(16)}}`;
  });
  const whole = new RegExp(`^${source}$`, "su");
  return (path) => whole.test(pattern.includes("/") ? path : path.slice(folderOf(path).length));
}

// `files` are pairs of a path and a File.
async function filesOfTheBot(files) {
  const everything = new Set(files.flatMap(([path]) => pathsAlong(path)));
  const visible = files.filter(([path]) => !path.split("/").some(isClutter));
  const seen = visible.filter(([path]) => !/(^|\/)\./.test(path));
  let top = folderOf(seen[0]?.[0] ?? "");
  while (!seen.every(([path]) => path.startsWith(top))) top = folderOf(top.slice(0, -1));
  const manifests = new Map();
  for (const [path, file] of visible) if (MANIFEST.test(path)) manifests.set(folderOf(path), await excludePatterns(file));

  function isLeftOut(path) {
    const steps = pathsAlong(path).filter((step) => step.length > top.length);
    const home = steps.map(folderOf).find((folder) => manifests.has(folder));
    return steps.some((step) => {
      const isGenerated = MARKS_OF_GENERATED.some((mark) => everything.has(`${step}/${mark}`));
      const inner = home !== undefined && step.startsWith(home) ? step.slice(home.length) : "";
      const isManifest = MANIFEST.test(inner) && !inner.includes("/");
      return (step !== path && isGenerated) || (inner && !isManifest && manifests.get(home).some((matches) => matches(inner)));
    });
  }

  const kept = visible.filter(([path]) => path.startsWith(top) && !isLeftOut(path));
  // A form cannot carry an empty folder, such as one for logs, so the file that keeps it in git goes along.
  const keepers = files.filter(([path]) => /\/\.(git)?keep$/.test(path) && !path.split("/").slice(0, -1).some(isClutter));
  return [...kept, ...keepers.filter(([path]) => path.startsWith(top) && !isLeftOut(path))];
}

// Nothing is read from a folder such as .git.
async function filesWithin(dropped) {
  if (dropped.isFile) return [[dropped.fullPath.slice(1), await new Promise((...ends) => dropped.file(...ends))]];
  const reader = dropped.createReader();
  const files = [];
  for (let batch; (batch = await new Promise((...ends) => reader.readEntries(...ends))).length; ) {
    for (const child of batch) {
      const isSkipped = child.isDirectory && isClutter(child.name);
      files.push(...(isSkipped ? [[`${child.fullPath.slice(1)}/`, null]] : await filesWithin(child)));
    }
  }
  return files;
}
