// Each Python has a disk of its own, in memory. This keeps a folder the same on two of them, or puts one back.

const SAME_MOMENT_MS = 20; // A browser's clock is coarse, so a file so new may change again and keep its time.

function* walk(FS, node, path) {
  yield [path, node];
  if (!FS.isDir(node.mode) || node.mounted) return;
  for (const [name, each] of Object.entries(node.contents ?? {})) yield* walk(FS, each, `${path}/${name}`);
}

const stampOf = (FS, node) => (FS.isFile(node.mode) ? `${node.mode} ${node.id} ${node.mtime} ${node.usedBytes}` : `${node.mode} ${node.link}`);
const nodeAt = (FS, path) => FS.analyzePath(path, true).object;

function remove(FS, path) {
  const node = nodeAt(FS, path);
  for (const [each, { mode }] of node ? [...walk(FS, node, path)].reverse() : []) FS.isDir(mode) ? FS.rmdir(each) : FS.unlink(each);
}

// `changes` gives what the other end has to `apply`. With no `root`, nothing is shared.
export function mirrorOf(FS, root) {
  const known = new Map();
  const note = (path, node) => known.set(path, FS.isFile(node.mode) && Date.now() - node.mtime < SAME_MOMENT_MS ? "" : stampOf(FS, node));

  function changes() {
    const top = root && nodeAt(FS, root);
    const nodes = new Map(top ? walk(FS, top, root) : []);
    const found = [...known.keys()].filter((path) => !nodes.has(path) && known.delete(path)).map((path) => ({ path }));
    for (const [path, node] of nodes) {
      if (known.get(path) === stampOf(FS, node)) continue;
      note(path, node);
      found.push({ path, isFolder: FS.isDir(node.mode), link: node.link, data: FS.isFile(node.mode) && FS.readFile(path) });
    }
    return found;
  }

  function apply(found = []) {
    for (const { path, isFolder, link, data } of found) {
      const node = nodeAt(FS, path);
      const isOfThatKind = node && (isFolder ? FS.isDir(node.mode) : data && FS.isFile(node.mode));
      if (!isOfThatKind) remove(FS, path);
      if (isFolder) FS.mkdirTree(path);
      else if (link) FS.symlink(link, path);
      else if (data && !(isOfThatKind && indexedDB.cmp(FS.readFile(path), data) === 0)) FS.writeFile(path, data);
      if (isFolder || link || data) note(path, nodeAt(FS, path));
      else known.delete(path);
    }
  }

  return { changes, apply };
}

// `putBack` removes whatever is new. It gives false if something that was there has changed.
export function keptDisk(FS) {
  const listed = () => new Map([...walk(FS, FS.root, "")].map(([path, node]) => [path, stampOf(FS, node)]));
  const [before, folder, open] = [listed(), FS.cwd(), FS.streams.map((stream) => stream && [stream.path, stream.flags])];

  function putBack() {
    const now = listed();
    if ([...before].some(([path, stamp]) => now.get(path) !== stamp) || open.slice(3).some(Boolean)) return false;
    FS.chdir(folder);
    for (const stream of FS.streams) if (stream) FS.close(stream);
    for (const [path, flags] of open.slice(0, 3)) FS.open(path, flags);
    for (const path of now.keys()) if (!before.has(path)) remove(FS, path);
    return true;
  }

  return { putBack };
}
