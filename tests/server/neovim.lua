-- Drives `culint server` from Neovim's own client, and writes what the editor then holds to $RESULT.
local result = {}

local function wait_for(what, condition)
  assert(vim.wait(120000, condition, 20), "waited in vain for " .. what)
end

local function run()
  vim.cmd("edit a.cu")
  local id = (vim.lsp.start or vim.lsp.start_client)({
    name = "culint",
    cmd = vim.fn.json_decode(vim.env.SERVER),
    root_dir = vim.fn.getcwd(),
  })
  vim.lsp.buf_attach_client(0, id)
  local function ask(method, params)
    params.textDocument = { uri = vim.uri_from_bufnr(0) }
    return vim.lsp.buf_request_sync(0, method, params, 120000)[id].result
  end
  local function count_is(count)
    return function() return #vim.diagnostic.get(0) == count end
  end

  wait_for("the saved file's finding", count_is(1))
  vim.api.nvim_buf_set_lines(0, 1, 1, false, { "  /* é😀 */ float values[n];" })
  wait_for("the typed finding", count_is(2))
  result.underlined = {}
  for _, found in ipairs(vim.diagnostic.get(0)) do
    result.underlined[found.code] = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.lnum, found.end_col, {})[1]
  end

  local at = { line = 3, character = 0 }
  local fix = ask("textDocument/codeAction", { range = { start = at, ["end"] = at }, context = { diagnostics = {} } })[1]
  vim.lsp.util.apply_workspace_edit(fix.edit, vim.lsp.get_client_by_id(id).offset_encoding)
  wait_for("the fix to take", count_is(1))
  result.fixed = vim.api.nvim_buf_get_lines(0, 3, 4, false)[1]
  result.hover = ask("textDocument/hover", { position = at }).contents.value
end

local ok, failure = pcall(run)
result.failure = not ok and failure or nil
vim.fn.writefile({ vim.fn.json_encode(result) }, vim.env.RESULT)
vim.cmd("qall!")
