-- A strict stand-in for REAPER: `lua reaper_fake.lua SCENE.lua SCRIPT`. The scene is described in test_reaper_scripts.py.
-- It reports on standard output, a line for each event, with its fields in hexadecimal.

local scene = dofile(arg[1])

local function report(...)
  local fields = {}
  for index, field in ipairs({ ... }) do
    fields[index] = "x" .. tostring(field):gsub(".", function(byte) return ("%02x"):format(byte:byte()) end)
  end
  io.stdout:write(table.concat(fields, " "), "\n")
  io.stdout:flush()
end

-- The projects. Scripts see only opaque handles, which stop working when the thing is gone.

local things, guids = {}, 0

local function new(kind, thing)
  thing.kind, thing.handle = kind, setmetatable({}, { __index = error, __newindex = error })
  things[thing.handle] = thing
  return thing
end

local function guid()
  guids = guids + 1
  return ("{%08X-0000-0000-0000-%012X}"):format(guids, math.random(1 << 40))
end

local function set_item(item, text)
  assert(text:match("^<ITEM\n.*>\n$"), "not an item")
  item.text = text:find("\nIGUID ") and text or text:gsub("\n", "\nIGUID " .. guid() .. "\n", 1)
end

local function add_item(track, text)
  local item = new("item", { track = track })
  set_item(item, text)
  table.insert(track.items, item)
  return item
end

local function set_track(track, text)
  local depth, lines, head = 0, nil, {}
  assert(text:match("^<TRACK"), "not a track")
  track.items = {}
  for line in text:gmatch("%s*([^\r\n]+)") do
    if line:match("^<") then depth = depth + 1 end
    if depth == 2 and line == "<ITEM" then lines = {} end
    table.insert(lines or head, line .. "\n")
    if line == ">" then depth = depth - 1 end
    if lines and depth == 1 then add_item(track, table.concat(lines)); lines = nil end
  end
  assert(depth == 0 and table.remove(head) == ">\n", "an unbalanced chunk")
  track.head = table.concat(head)
  track.depth = tonumber(track.head:match("\nISBUS %d (%S+)") or 0)
  track.head = track.head:gsub("\nISBUS [^\n]*", "")
end

local function place(track)
  for index, other in ipairs(track.project.tracks) do if other == track then return index end end
end

local function track_text(track)
  local lines = { track.head, ("ISBUS 0 %d\n"):format(track.depth) }
  for _, send in ipairs(track.receives) do
    local fields = { place(send.from) - 1, send.I_SENDMODE, send.D_VOL, send.D_PAN, 0, 0, 0, send.I_SRCCHAN, 0, send.D_PANLAW }
    table.insert(lines, "AUXRECV " .. table.concat(fields, " ") .. "\n")
  end
  for _, item in ipairs(track.items) do table.insert(lines, item.text) end
  return table.concat(lines) .. ">\n"
end

local function add_track(project, index, text)
  local track = new("track", { project = project, receives = {}, sends = {} })
  set_track(track, text)
  table.insert(project.tracks, index, track)
end

local home, other = new("project", { file = scene.file, tracks = {} }), new("project", { file = "", tracks = {} })
local current = home
for index, text in ipairs(scene.tracks) do add_track(home, index, text) end

local function items(project, pattern)
  local found = {}
  for _, track in ipairs(project.tracks) do
    for _, item in ipairs(track.items) do found[#found + 1] = item.text:find(pattern or "") and item or nil end
  end
  return found
end

local function selected_tracks(project)
  local found = {}
  for _, track in ipairs(project.tracks) do found[#found + 1] = track.head:find("\nSEL 1") and track or nil end
  return found
end

local function handle(thing) return thing and thing.handle end

-- The API: each function's argument types, then what it does.

local deferred, at_exit, open_block, frozen, state, polls = nil, {}, nil, 0, {}, 0

local function editing(project)
  assert(open_block == project, "an edit outside an undo block of its project")
end

local function one_of(key, ...)
  for _, known in ipairs({ ... }) do if key == known then return key end end
  error("no such key here: " .. key)
end

local API = {
  get_action_context = { "", function() return false, arg[2], 0, 1, 0, 0, 0 end },
  defer = { "function", function(call) assert(not deferred); deferred = call; return true end },
  atexit = { "function", function(call) table.insert(at_exit, call) end },
  genGuid = { "string", guid },
  GetResourcePath = { "", function() return scene.resources end },
  file_exists = { "string", function(path) local file = io.open(path); return file ~= nil and file:close() end },
  RecursiveCreateDirectory = { "string integer", function(path) report("mkdir", path); io.read(); return 1 end },
  ExecProcess = { "string integer", function(command, timeout)
    assert(timeout < 0, "waiting would block the interface")
    report("exec", command)
    return io.read() == "started" and "0\n" or nil
  end },
  AddRemoveReaScript = { "boolean integer string boolean", function(add, section, path, commit)
    report("action", add, section, path, commit)
    return io.open(path) and 55000 or 0
  end },
  ShowMessageBox = { "string string integer", function(text) report("message", text); return 1 end },
  GetUserInputs = { "string integer string string", function(_, count, captions, defaults)
    assert(captions:gsub(",extrawidth=%d+", ""):match("^" .. ("[^,]+,"):rep(count) .. "separator=\n$"), captions)
    assert(select(2, defaults:gsub("\n", "")) == count - 1)
    return scene.typed ~= false, scene.typed and table.concat(scene.typed, "\n") or defaults
  end },
  GetUserFileNameForRead = { "string string string", function() return scene.score ~= nil, scene.score or "" end },
  HasExtState = { "string string", function(section, key) return state[section .. key] ~= nil end },
  GetExtState = { "string string", function(section, key) return state[section .. key] or "" end },
  SetExtState = { "string string string boolean", function(section, key, value, persist)
    assert(not (persist and value:find("\n")))
    state[section .. key] = value
  end },

  EnumProjects = { "integer", function(index) assert(index == -1); return current.handle, current.file end },
  SelectProjectInstance = { "project", function(project) current = project end },
  ValidatePtr2 = { "project table string", function(_, pointer, kind)
    return kind == "ReaProject*" and things[pointer] ~= nil and things[pointer].kind == "project"
  end },
  GetSet_LoopTimeRange2 = { "project boolean boolean number number boolean", function(_, set, loop)
    assert(not set and not loop)
    return table.unpack(scene.selection or { 0.0, 0.0 })
  end },
  Undo_BeginBlock2 = { "project", function(project) assert(not open_block); open_block = project end },
  Undo_EndBlock2 = { "project string integer", function(project, name)
    editing(project)
    open_block = nil
    report("undo", name)
  end },
  PreventUIRefresh = { "integer", function(step) frozen = frozen + step end },
  TrackList_AdjustWindows = { "boolean", function() end },
  UpdateArrange = { "", function() end },
  Main_OnCommand = { "integer integer", function(command) assert(command == 40047) end },

  CountTracks = { "project", function(project) return #project.tracks end },
  GetTrack = { "project integer", function(project, index) return handle(project.tracks[index + 1]) end },
  CountSelectedTracks = { "project", function(project) return #selected_tracks(project) end },
  GetSelectedTrack = { "project integer", function(project, n) return handle(selected_tracks(project)[n + 1]) end },
  InsertTrackAtIndex = { "integer boolean", function(index) editing(current); add_track(current, index + 1, "<TRACK\n>") end },
  GetTrackStateChunk = { "track string boolean", function(track) return true, track_text(track) end },
  SetTrackStateChunk = { "track string boolean", function(track, text)
    editing(track.project)
    if not scene.refuses then set_track(track, text) end
    return not scene.refuses
  end },
  GetMediaTrackInfo_Value = { "track string", function(track, key)
    return (one_of(key, "IP_TRACKNUMBER", "I_FOLDERDEPTH") == "I_FOLDERDEPTH" and track.depth or place(track)) + 0.0
  end },
  SetMediaTrackInfo_Value = { "track string number", function(track, key, value)
    editing(track.project)
    track.depth = one_of(key, "I_FOLDERDEPTH") and value
    return true
  end },
  CreateTrackSend = { "track track", function(from, to)
    editing(from.project)
    local send = { from = from, D_VOL = 0.5, D_PAN = 0, D_PANLAW = -1, I_SENDMODE = 3, I_SRCCHAN = -1 } -- a user's defaults
    table.insert(to.receives, send)
    table.insert(from.sends, send)
    return #from.sends - 1
  end },
  SetTrackSendInfo_Value = { "track integer integer string number", function(track, category, index, key, value)
    editing(track.project)
    assert(category == 0)
    track.sends[index + 1][one_of(key, "D_VOL", "D_PAN", "D_PANLAW", "I_SENDMODE", "I_SRCCHAN", "I_DSTCHAN")] = value
    return true
  end },

  CountMediaItems = { "project", function(project) return #items(project) end },
  GetMediaItem = { "project integer", function(project, index) return handle(items(project)[index + 1]) end },
  CountSelectedMediaItems = { "project", function(project) return #items(project, "\nSEL 1") end },
  GetSelectedMediaItem = { "project integer", function(project, n) return handle(items(project, "\nSEL 1")[n + 1]) end },
  GetMediaItem_Track = { "item", function(item) return item.track.handle end },
  AddMediaItemToTrack = { "track", function(track) editing(track.project); return add_item(track, "<ITEM\n>\n").handle end },
  GetSetMediaItemInfo_String = { "item string string boolean", function(item, key, _, set)
    return one_of(key, "GUID") and not set, item.text:match("\nIGUID (%S+)")
  end },
  GetItemStateChunk = { "item string boolean", function(item) return true, item.text end },
  SetItemStateChunk = { "item string boolean", function(item, text)
    editing(item.track.project)
    set_item(item, text)
    return true
  end },
}

local window, key = false, 0
local GFX = {
  init = { "string integer integer integer", function() window = true end },
  quit = { "", function() window = false end },
  setfont = { "integer string integer", function() assert(window) end },
  set = { "number number number number", function() assert(window) end },
  rect = { "number number number number integer", function() assert(window) end },
  drawstr = { "string", function(text) assert(window); if polls < 500 then report("drawn", text) end end },
  update = { "", function() assert(window) end },
  getchar = { "", function() return key + 0.0 end },
}

local function converted(value, kind, where)
  if kind == "project" and value == 0 then return current end
  if kind == "project" or kind == "track" or kind == "item" then
    assert(things[value] and things[value].kind == kind, where .. " must be a " .. kind)
    return things[value]
  end
  local fits = kind == "integer" and type(value) == "number" and value % 1 == 0 or type(value) == kind
  assert(fits, where .. " must be " .. kind)
  return value
end

local function strict(name, functions, variables)
  for own, entry in pairs(functions) do
    variables[own] = function(...)
      local given, count = table.pack(...), 0
      for kind in entry[1]:gmatch("%S+") do
        count = count + 1
        given[count] = converted(given[count], kind, ("argument %d of %s"):format(count, own))
      end
      assert(given.n == count, own .. " takes " .. count .. " arguments")
      return entry[2](table.unpack(given, 1, count))
    end
  end
  local function unknown(_, field) error(name .. " has no " .. tostring(field), 2) end
  return setmetatable(variables, { __index = unknown, __newindex = unknown })
end

reaper = strict("reaper", API, {})
gfx = strict("gfx", GFX, { x = 0, y = 0, mouse_x = 0.0, mouse_y = 0.0, mouse_cap = 0.0 })
os.execute, io.popen = nil, nil -- they would block
setmetatable(_G, {
  __index = function(_, name) error("no global " .. name, 2) end,
  __newindex = function(_, name) error("a new global " .. name, 2) end,
})

-- What the user does while the script waits.
local DEEDS = {
  escape = function() key = 27 end,
  ["close the window"] = function() key = -1 end,
  ["click Cancel"] = function() gfx.mouse_x, gfx.mouse_y, gfx.mouse_cap = 360.0, 85.0, 1.0 end,
  ["end the script"] = function() deferred = nil end,
  ["switch tabs"] = function() current = other end,
  ["close the project"] = function() current, things[home.handle] = other, nil end,
  ["move the item"] = function() items(home)[1].text = items(home)[1].text:gsub("POSITION ", "POSITION 1") end,
  ["delete the item"] = function() things[table.remove(items(home)[1].track.items, 1).handle] = nil end,
  ["deselect, and add a track"] = function()
    items(home)[1].text = items(home)[1].text:gsub("\nSEL 1", "\nSEL 0")
    add_track(home, 1, "<TRACK\nNAME new\n>")
  end,
}

dofile(arg[2])
while deferred do
  assert(not open_block and frozen == 0, "REAPER is left waiting")
  local call = deferred
  deferred, polls = nil, polls + 1
  call()
  if deferred and polls < 500 then
    report("poll")
    local deed = io.read()
    if deed ~= "" then DEEDS[deed]() end
  end
end
for _, call in ipairs(at_exit) do call() end
assert(not open_block and frozen == 0 and not window and #other.tracks == 0)
report("shown", current == home and "home" or "other")
for _, track in ipairs(home.tracks) do report("track", track_text(track)) end
