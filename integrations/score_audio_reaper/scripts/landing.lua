-- @noindex
-- Put a result in the project that asked for it, as one undo step.

local landing = {}

local BUILD_MISSING_PEAKS = 40047
local EVERYTHING = -1

local function items_by_guid(project)
  local items = {}
  for index = 0, reaper.CountMediaItems(project) - 1 do
    local item = reaper.GetMediaItem(project, index)
    items[select(2, reaper.GetSetMediaItemInfo_String(item, "GUID", "", false))] = item
  end
  return items
end

-- Selecting an item, or drawing it elsewhere, is no change.
local function state(item)
  local _, chunk = reaper.GetItemStateChunk(item, "", false)
  return (chunk:gsub("\nSEL [^\n]*", ""):gsub("\nIID [^\n]*", ""))
end

function landing.snapshot(project)
  local states = {}
  for guid, item in pairs(items_by_guid(project)) do states[guid] = state(item) end
  return states
end

local function replace_items(track, items, changes)
  for _, change in ipairs(changes) do
    for index, chunk in ipairs(change.chunks) do
      local item = index == 1 and items[change.guid] or reaper.AddMediaItemToTrack(track)
      assert(reaper.SetItemStateChunk(item, chunk, false), "REAPER refused an item")
    end
  end
end

-- Below `track` and in its folder. Returns the first of them.
local function add_tracks(project, track, chunks)
  local place = math.floor(reaper.GetMediaTrackInfo_Value(track, "IP_TRACKNUMBER"))
  local closes = math.min(reaper.GetMediaTrackInfo_Value(track, "I_FOLDERDEPTH"), 0)
  local last
  for index, chunk in ipairs(chunks) do
    reaper.InsertTrackAtIndex(place + index - 1, false)
    last = reaper.GetTrack(project, place + index - 1)
    assert(reaper.SetTrackStateChunk(last, chunk, false), "REAPER refused a track")
  end
  if closes < 0 then
    reaper.SetMediaTrackInfo_Value(track, "I_FOLDERDEPTH", 0)
    local own = reaper.GetMediaTrackInfo_Value(last, "I_FOLDERDEPTH")
    reaper.SetMediaTrackInfo_Value(last, "I_FOLDERDEPTH", own + closes)
  end
  return reaper.GetTrack(project, place)
end

-- Every setting is stated, since a new send takes the user's defaults.
local function connect(stems, track, channels)
  local send = reaper.CreateTrackSend(stems, track)
  assert(send >= 0, "REAPER refused a send")
  local settings = { D_VOL = 1, D_PAN = 0, D_PANLAW = 1, I_SENDMODE = 0, I_SRCCHAN = channels, I_DSTCHAN = 0 }
  for name, value in pairs(settings) do reaper.SetTrackSendInfo_Value(stems, 0, send, name, value) end
end

local function apply(project, track, items, result)
  replace_items(track, items, result.items)
  local first = add_tracks(project, track, result.tracks)
  if result.send then connect(first, track, result.send) end
end

-- Returns nothing, or why it could not be done. `snapshot` is from when the work began.
function landing.land(project, snapshot, result, title)
  local again = " while score-audio was working. Run the action again."
  if not reaper.ValidatePtr2(0, project, "ReaProject*") then return "The project was closed" .. again end
  local items, track = items_by_guid(project), nil
  for _, change in ipairs(result.items) do
    local item = items[change.guid]
    track = track or (item and reaper.GetMediaItem_Track(item))
    if not item or state(item) ~= snapshot[change.guid] or reaper.GetMediaItem_Track(item) ~= track then
      return "An item was edited or removed" .. again
    end
  end

  local shown = reaper.EnumProjects(-1)
  reaper.SelectProjectInstance(project) -- tracks are inserted in the current project
  reaper.Undo_BeginBlock2(project)
  reaper.PreventUIRefresh(1)
  local ok, problem = pcall(apply, project, track, items, result)
  reaper.PreventUIRefresh(-1)
  reaper.Undo_EndBlock2(project, "score-audio: " .. title, EVERYTHING)
  reaper.TrackList_AdjustWindows(false)
  reaper.UpdateArrange()
  reaper.Main_OnCommand(BUILD_MISSING_PEAKS, 0)
  reaper.SelectProjectInstance(shown)
  if not ok then return problem .. ". Undo takes back what was done." end
end

return landing
