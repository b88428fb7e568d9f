-- The Lua that Redis runs. packages/directory/src/scripts/index.ts puts constants and files of lib/ before each script.
std = "lua51"
max_line_length = 160
read_globals = {"redis", "cjson", "cmsgpack", "ARGV", "PREFIX", "BUILT", "MARK_MODULUS", "MAX_AUDIT_COPIES", "TIERS", "FIRST_RELEASE", "MICROVMS"}

-- So the top-level locals of a file in lib/ are in scope in the other files, and may be unused in their own.
local scripts = "packages/directory/src/scripts/"
for _, name in ipairs({"common", "tallies", "charges", "placement"}) do
  local path, unused = scripts .. "lib/" .. name .. ".lua", {}
  for line in io.lines(path) do
    local shared = line:match("^local function (%w+)") or line:match("^local (%w+) =")
    if shared then
      table.insert(read_globals, shared)
      table.insert(unused, "211/" .. shared)
    end
  end
  files[path] = {ignore = unused}
end
