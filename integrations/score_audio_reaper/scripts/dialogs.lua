-- @noindex
-- Everything that the user sees.

local dialogs = {}

local NAME = "score-audio"
local WIDTH, HEIGHT, MARGIN, ROW = 420, 110, 12, 24
local BUTTON = 90
local ESCAPE, CLOSED = 27, -1

function dialogs.say(text)
  reaper.ShowMessageBox(text, NAME, 0)
end

-- The answers, or nil after Cancel. They are offered again until REAPER quits.
function dialogs.ask(title, key, captions, defaults)
  local last = reaper.HasExtState(NAME, key) and reaper.GetExtState(NAME, key) or table.concat(defaults, "\n")
  local fields = table.concat(captions, ",") .. ",extrawidth=260,separator=\n"
  local ok, typed = reaper.GetUserInputs(title, #captions, fields, last)
  if not ok then return nil end
  reaper.SetExtState(NAME, key, typed, false)
  local answers = {}
  for answer in (typed .. ("\n"):rep(#captions)):gmatch("(.-)\n") do answers[#answers + 1] = answer end
  return answers
end

function dialogs.choose_score(project_file)
  local ok, score = reaper.GetUserFileNameForRead(project_file:match("^.*[/\\]"), "The score of this recording", "")
  return ok and score or nil
end

function dialogs.open_progress(title)
  gfx.init(NAME .. ": " .. title, WIDTH, HEIGHT, 0)
  gfx.setfont(1, "Arial", 16)
end

local function write(text, x, y)
  gfx.x, gfx.y = x, y
  gfx.drawstr(text)
end

-- Draws one frame, and tells whether the user has cancelled.
function dialogs.show_progress(stage, done)
  local left, top = WIDTH - MARGIN - BUTTON, HEIGHT - MARGIN - ROW
  gfx.set(0.9, 0.9, 0.9, 1)
  write(stage, MARGIN, MARGIN)
  gfx.rect(MARGIN, MARGIN + ROW, WIDTH - 2 * MARGIN, ROW / 2, 0)
  gfx.rect(MARGIN, MARGIN + ROW, (WIDTH - 2 * MARGIN) * done, ROW / 2, 1)
  gfx.rect(left, top, BUTTON, ROW, 0)
  write("Cancel", left + 22, top + 4)
  gfx.update()
  local key = gfx.getchar()
  local over = gfx.mouse_x >= left and gfx.mouse_x < left + BUTTON and gfx.mouse_y >= top and gfx.mouse_y < top + ROW
  return key == ESCAPE or key == CLOSED or (over and math.floor(gfx.mouse_cap) & 1 == 1)
end

function dialogs.close_progress()
  gfx.quit()
end

return dialogs
