-- @description score-audio: separate a recording by its score, and replay a part on another instrument
-- @version 0.1.0
-- @about Needs the score-audio program, and `score-audio install reaper` to say where that is.
-- @metapackage
-- @provides
--   [main] score-audio - Separate the selected item.lua
--   [main] score-audio - Re-voice the selected stem.lua
--   [main] score-audio - Process the project.lua
--   [nomain] dialogs.lua
--   [nomain] job.lua
--   [nomain] landing.lua

local folder = select(2, reaper.get_action_context()):match("^.*[/\\]")
local MAIN_SECTION = 0
local actions = { "Separate the selected item", "Re-voice the selected stem", "Process the project" }

local lines = {}
for index, action in ipairs(actions) do
  local script = folder .. "score-audio - " .. action .. ".lua"
  local added = reaper.AddRemoveReaScript(true, MAIN_SECTION, script, index == #actions) ~= 0
  lines[index] = (added and "Added: " or "Could not add: ") .. action
end
reaper.ShowMessageBox(table.concat(lines, "\n"), "score-audio", 0)
