-- @noindex
-- Finds the recording on the timeline, as `score-audio reaper process` does.

local folder = select(2, reaper.get_action_context()):match("^.*[/\\]")
local job = assert(loadfile(folder .. "job.lua"))(folder)

job.separate("project", "Process the project")
