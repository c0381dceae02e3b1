-- @noindex
-- Within the time selection, or throughout if there is none.

local folder = select(2, reaper.get_action_context()):match("^.*[/\\]")
local job = assert(loadfile(folder .. "job.lua"))(folder)

job.revoice("Re-voice the selected stem")
