// Runs under Deno: compiles the modules of the zip on standard input with the site's own Python, into another.

const [runtime, address, place] = Deno.args;

// Pyodide wants npm's `ws` unless it finds a `require`, and Emscripten wants constants that Deno keeps for -A.
const { constants } = process.getBuiltinModule("node:fs");
globalThis.require = () => {};
process.binding = () => ({ fs: constants });

const python = await (await import(`${address}/pyodide.mjs`)).loadPyodide({ indexURL: runtime, env: { PYTHONHASHSEED: "0" } });
python.FS.writeFile("/sources.zip", new Uint8Array(await new Response(Deno.stdin.readable).arrayBuffer()));
python.runPython(`
  import importlib.util, marshal, zipfile
  HEADER = importlib.util.MAGIC_NUMBER + (1).to_bytes(4, "little") + bytes(8)  # With no source to be checked against.
  with zipfile.ZipFile("/sources.zip") as sources, zipfile.ZipFile("/compiled.zip", "w") as compiled:
      for name in sources.namelist():
          code = compile(sources.read(name), f"${place}/{name}", "exec", dont_inherit=True)
          compiled.writestr(name + "c", HEADER + marshal.dumps(code))
`);
await new Blob([python.FS.readFile("/compiled.zip")]).stream().pipeTo(Deno.stdout.writable);
