-- @noindex
-- Hand a request to score-audio and watch for its result, without waiting. See mailbox.py for the files.
-- Users' text travels in the request, so the command line holds only the program and that file's path.

local folder = ...
local dialogs = dofile(folder .. "dialogs.lua")
local landing = dofile(folder .. "landing.lua")

local job = {}

local NO_WAIT = -2
local PATIENCE = 3600 -- polls with no sign of life: about two minutes, however long the computer sleeps
local REINSTALL = " Run 'score-audio install reaper' again."

local function json(value)
  if type(value) == "string" then
    return '"' .. value:gsub('[\0-\31"\\]', function(byte) return ("\\u%04x"):format(byte:byte()) end) .. '"'
  elseif type(value) ~= "table" then
    return tostring(value)
  end
  local list, fields = #value > 0, {}
  if list then
    for index, item in ipairs(value) do fields[index] = json(item) end
  else
    for name, item in pairs(value) do fields[#fields + 1] = json(name) .. ":" .. json(item) end
  end
  return (list and "[%s]" or "{%s}"):format(table.concat(fields, ","))
end

-- A table that score-audio wrote, or nil if the file is not there.
local function read(path)
  local file = io.open(path, "rb")
  if not file then return nil end
  local text = file:read("a")
  file:close()
  return assert(load(text, path, "t", {}))()
end

-- Returns the files' common name, or nil and the cause.
local function launch(request)
  local program = read(folder .. "program.lua")
  if not program or not reaper.file_exists(program[1]) then return nil, "score-audio was not found." .. REINSTALL end
  local jobs = reaper.GetResourcePath() .. "/Data/score-audio"
  if jobs:find('["\r\n]') then return nil, "REAPER's resource path holds a double quote or a line break; rename it." end
  reaper.RecursiveCreateDirectory(jobs, 0)
  local name = jobs .. "/" .. reaper.genGuid(""):gsub("%W", "")
  local file, problem = io.open(name .. ".request", "wb")
  if not file then return nil, problem end
  file:write(json(request))
  file:close()
  local command = '"' .. table.concat(program, '" "') .. '" reaper serve "' .. name .. '.request"'
  if reaper.ExecProcess(command, NO_WAIT) then return name end
  os.remove(name .. ".request")
  return nil, "score-audio could not be started." .. REINSTALL
end

local function run(project, snapshot, request, title)
  local name, problem = launch(request)
  if not name then return dialogs.say(problem) end
  local status, quiet = { stage = "starting", done = 0 }, 0

  local function finish()
    for _, suffix in ipairs({ ".request", ".status", ".result" }) do os.remove(name .. suffix) end
    dialogs.close_progress()
  end

  local function conclude(result)
    if result.needs_score and not request.score then
      request.score = dialogs.choose_score(request.project)
      return request.score and run(project, snapshot, request, title)
    end
    dialogs.say(result.error or landing.land(project, snapshot, result, title) or result.message)
  end

  local function poll()
    local result, latest = read(name .. ".result"), read(name .. ".status") or status
    status, quiet = latest, latest.beat == status.beat and quiet + 1 or 0
    local cancelled = dialogs.show_progress(status.stage, status.done)
    if not (cancelled or result or quiet > PATIENCE) then return reaper.defer(poll) end
    finish()
    if not cancelled then conclude(result or { error = "score-audio has stopped, perhaps for lack of memory." }) end
  end

  reaper.atexit(finish)
  dialogs.open_progress(title)
  reaper.defer(poll)
end

local function start(tracks, request, title)
  local project, file = reaper.EnumProjects(-1)
  request.project, request.tracks = file, {}
  for index, track in ipairs(tracks) do
    request.tracks[index] = select(2, reaper.GetTrackStateChunk(track, "", false))
  end
  run(project, landing.snapshot(project), request, title)
end

local function is_saved()
  return select(2, reaper.EnumProjects(-1)) ~= "" or dialogs.say("Save the project first: the results go beside it.")
end

function job.separate(action, title)
  if action == "item" and reaper.CountSelectedMediaItems(0) == 0 then return dialogs.say("Select the recording first.") end
  if reaper.CountMediaItems(0) == 0 then return dialogs.say("Put the recording on a track first.") end
  local captions = { "Assign (viola=horn; ...)", "Options (--track 2 ...)" }
  local answers = is_saved() and dialogs.ask(title, action, captions, { "", "" })
  if not answers then return end
  local tracks = {}
  for index = 1, reaper.CountTracks(0) do tracks[index] = reaper.GetTrack(0, index - 1) end
  start(tracks, { action = action, typed = answers[1], options = answers[2] }, title)
end

-- That of the selected items, or else the selected track.
local function selected_track()
  local track
  for index = 0, reaper.CountSelectedMediaItems(0) - 1 do
    local own = reaper.GetMediaItem_Track(reaper.GetSelectedMediaItem(0, index))
    if track and own ~= track then return nil end
    track = own
  end
  return track or (reaper.CountSelectedTracks(0) == 1 and reaper.GetSelectedTrack(0, 0))
end

function job.revoice(title)
  local track = selected_track()
  if not track then return dialogs.say("Select one stem first: its track, or an item on it.") end
  local captions = { "Instrument (horn:8vb ...)", "Keep the original (y/n)", "Options (--seed 1 ...)" }
  local answers = is_saved() and dialogs.ask(title, "revoice", captions, { "horn", "n", "" })
  if not answers then return end
  start({ track }, {
    action = "revoice",
    typed = answers[1],
    double = answers[2]:match("^%s*[Yy]") ~= nil,
    options = answers[3],
    selection = { reaper.GetSet_LoopTimeRange2(0, false, false, 0, 0, false) },
  }, title)
end

return job
