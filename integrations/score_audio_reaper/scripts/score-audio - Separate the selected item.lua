-- @noindex
-- Several selected items of one track are taken as one edit.

local folder = select(2, reaper.get_action_context()):match("^.*[/\\]")
local job = assert(loadfile(folder .. "job.lua"))(folder)

job.separate("item", "Separate the selected item")
