// Runs a WASI program under Node, and exits with its status.
const wasi = new (require('wasi').WASI)({version: 'preview1', returnOnExit: true});
const code = new WebAssembly.Module(require('fs').readFileSync(process.argv[2]));
process.exit(wasi.start(new WebAssembly.Instance(code, {wasi_snapshot_preview1: wasi.wasiImport})));
