// Starts `culint server`. Everything else is the server's work.
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

const documentSelector = [
  ...["cuda-cpp", "cpp", "c"].map((language) => ({ scheme: "file", language })),
  // By name, since no built-in extension gives most of these a language.
  { scheme: "file", pattern: "**/{CMakeLists.txt,*.cmake,*.py,build.toml,culint.toml,pyproject.toml}" },
  { scheme: "file", pattern: "**/{Makefile,*.mk,*.sh,Dockerfile*,build.rs,CMakePresets.json,meta.yaml,recipe.yaml}" },
  { scheme: "file", pattern: "**/.github/workflows/*.{yml,yaml}" },
];

let client;
let lastRestart = Promise.resolve();

function program() {
  const stated = vscode.workspace.getConfiguration("culint").get("path") || "culint";
  const folder = vscode.workspace.workspaceFolders?.[0]?.uri.fsPath ?? ".";
  return stated.replace("${workspaceFolder}", () => folder);
}

async function start(outputChannel) {
  const command = program();
  // Windows looks for a program in the working directory first, which an untrusted folder must not be.
  const options = vscode.workspace.isTrusted ? {} : { cwd: __dirname };
  client = new LanguageClient("culint", { command, args: ["server"], options }, { documentSelector, outputChannel });
  try {
    await client.start();
  } catch {
    vscode.window.showErrorMessage(`Could not run "${command} server". Install culint, or set culint.path.`);
  }
}

async function deactivate() {
  if (client?.isRunning()) {
    // A server that does not answer in time is killed, and that is reported as an error.
    await client.stop().catch(() => {});
  }
}

function activate(context) {
  const outputChannel = vscode.window.createOutputChannel("culint");
  const restart = () => (lastRestart = lastRestart.then(deactivate).then(() => start(outputChannel)));
  context.subscriptions.push(
    outputChannel,
    vscode.commands.registerCommand("culint.restart", restart),
    vscode.workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("culint.path") && restart()),
  );
  return restart();
}

module.exports = { activate, deactivate };
