// Only the dialog: `score-audio musescore serve` does the work. Written for Qt 5.9 up to Qt 6, so plain ES5.
import QtQuick 2.9
import QtQuick.Controls 2.2
import QtQuick.Layouts 1.3
import MuseScore 3.0
import FileIO 3.0

MuseScore {
    id: root
    //4.4 title: "Hear a part on another instrument"
    menuPath: "Plugins.Hear a part on another instrument"
    description: "Replays a part of a recording on another instrument, and rewrites the score for it (score-audio)"
    version: "1.0"
    pluginType: "dialog"
    requiresScore: true
    width: 700
    height: 640

    readonly property var installed: ({})  // the installer's: command, launcher and request
    readonly property string reinstall: "; run 'score-audio install musescore' again."

    property var score: ({})  // what was open when the dialog was called
    property var form: ({parts: [], movements: [], instruments: [], octaves: []})
    property bool busy: false
    property bool begun: false
    property string unread: ""
    property var outcome: null

    Component.onCompleted: {
        if (mscoreMajorVersion >= 4)
            root.title = menuPath.replace("Plugins.", "")
    }

    onRun: {
        var copy = file.tempPath() + "/score-audio-" + Date.now() + Math.random().toString(36).slice(2) + ".musicxml"
        file.source = copy
        score = {
            name: curScore.scoreName,
            musescore: Qt.application.arguments[0],
            selection: selection(),
            snapshot: writeScore(curScore, copy, "musicxml") && file.exists() ? copy : ""
        }
        scoreFile.text = curScore.path || (file.projectPath ? file.projectPath() : "")
        ask("describe")
    }

    Component.onDestruction: removeSnapshot()

    function removeSnapshot() {
        file.source = score.snapshot || ""
        file.remove()
    }

    // The selected part and bars, as indices. One note gives only its part.
    function selection() {
        var cursor = curScore.newCursor(), found = {}, track = -1
        cursor.rewind(1)
        if (cursor.segment) {
            var start = cursor.tick
            track = cursor.staffIdx * 4
            cursor.rewind(2)
            var stop = cursor.segment ? cursor.tick : Infinity
            for (var bar = curScore.firstMeasure, index = 0; bar; bar = bar.nextMeasure, index++) {
                if (bar.firstSegment.tick <= start)
                    found.first = index
                if (bar.firstSegment.tick < stop)
                    found.last = index
            }
        } else if (curScore.selection && curScore.selection.elements.length) {
            track = curScore.selection.elements[0].track
        }
        for (var part = 0; part < curScore.parts.length; part++)
            if (curScore.parts[part].startTrack <= track)
                found.part = part
        return found
    }

    // What the user typed travels in a file, and never on a command line.
    function ask(action, target) {
        var request = {
            action: action, target: target, score: score, score_file: scoreFile.text, recording: recording.text,
            part: chosen(part, form.parts), instrument: chosen(instrument, form.instruments), bars: bars.text,
            double: mode.currentIndex === 1, octave: chosen(octave, form.octaves), top: topNote.checked,
            movement: chosen(movement, form.movements), anchors: anchorTimes.text, force: force.checked,
            tempo: tempo.checked, engrave: engrave.checked
        }
        file.source = installed.request
        // FileIO writes in the system's encoding, so the file is kept to ASCII.
        if (!file.write(JSON.stringify(request).replace(/[\u0080-\uffff]/g, escaped))) {
            message.text = "Cannot write " + installed.request + reinstall
            return
        }
        busy = true
        begun = false
        unread = ""
        outcome = null
        if (action !== "open")
            message.text = ""
        show(action === "open" ? "Starting MuseScore" : "Reading the score", 0)
        if (process.startWithArgs)
            process.startWithArgs(installed.command[0], installed.command.slice(1))
        else if (mscoreMajorVersion >= 4)
            process.start(installed.launcher)  // 4.0 to 4.2 can pass no arguments
        else
            process.start(installed.command.map(quoted).join(" "))
    }

    function escaped(letter) { return "\\u" + ("000" + letter.charCodeAt(0).toString(16)).slice(-4) }
    function quoted(word) { return '"' + word.replace(/"/g, '"""') + '"' }
    function localPath(url) { return decodeURIComponent(url).replace(/^file:(\/\/\/(?=\w:)|\/\/(?=\/))?/, "") }
    function chosen(box, choices) { return (choices[box.currentIndex] || {}).value }
    // A list would take a name such as <img …> for markup.
    function labels(choices) { return choices.map(function (choice) { return choice.label.replace(/</g, "‹") }) }

    function show(stage, done) {
        status.text = stage
        progress.value = done
    }

    function read() {
        var lines = (unread + process.readAllStandardOutput()).split("\n")
        unread = lines.pop()
        lines.filter(function (line) { return line.indexOf("score-audio {") === 0 }).forEach(function (line) {
            var reply = JSON.parse(line.slice(line.indexOf("{")))
            if (reply.stage)
                show(reply.stage, reply.done)
            else if (reply.notice)
                message.text += reply.notice + "\n"
            else
                outcome = reply
        })
    }

    function finish() {
        var reply = outcome || {error: "score-audio stopped with no answer; run 'score-audio demo' to see why."}
        busy = false
        show(reply.error ? "Stopped" : "", 0)
        message.text += reply.error || reply.summary || ""
        if (reply.form) {
            form = reply.form
            scoreFile.text = form.score_file
            recording.text = recording.text || form.recording
            bars.text = form.bars
            part.currentIndex = form.part
            movement.currentIndex = form.movement
        }
        if (reply.score) {
            if (reply.page)
                Qt.openUrlExternally(reply.page)
            if (!readScore(reply.score))
                ask("open", reply.score)
        }
    }

    function cancel() {
        outcome = {error: "Cancelled. Finished stages are kept, so Start carries on from there."}
        if (Qt.platform.os === "windows")
            process.kill()  // a console program gets no gentler signal there
        else
            process.terminate()
    }

    function leave() {
        removeSnapshot()
        if (mscoreMajorVersion >= 4)
            quit()
        else
            Qt.quit()
    }

    // Made on demand: from 4.4 the type comes from another module, and a failed import would stop the plugin.
    function browse(field) {
        var source = mscoreMajorVersion * 100 + mscoreMinorVersion < 404 ? "QtQuick.Dialogs 1.2" : "MuseScore 3.0"
        var dialog = Qt.createQmlObject("import " + source + "; FileDialog { title: 'Choose the file' }", root)
        dialog.accepted.connect(function () {
            field.text = dialog.filePath || localPath(dialog.fileUrl)
            field.editingFinished()
        })
        dialog.open()
    }

    FileIO { id: file }
    SystemPalette { id: colours }

    QProcess {
        id: process
        onStarted: begun = true
        onReadyReadStandardOutput: read()
        onFinished: {
            read()
            finish()
        }
        onErrorOccurred: {
            if (!begun) {
                outcome = {error: "Cannot start " + installed.command[0] + reinstall}
                finish()
            }
        }
    }

    Rectangle { anchors.fill: parent; color: colours.window }

    ColumnLayout {
        anchors.fill: parent
        anchors.margins: 12

        Label {
            id: warning
            visible: score.snapshot === ""
            Layout.fillWidth: true
            wrapMode: Text.Wrap
            font.bold: true
            text: "This MuseScore cannot hand over the open score, so the saved file is used. "
                + "Unsaved edits are left out: save the score before you start."
        }

        GridLayout {
            columns: 4
            enabled: !busy

            Label { text: "Score file" }
            TextField {
                id: scoreFile
                Layout.fillWidth: true
                Layout.columnSpan: 2
                placeholderText: "where it is saved; results go beside it"
                onEditingFinished: if (!busy && text !== form.score_file) ask("describe")
            }
            Button { text: "Browse…"; onClicked: browse(scoreFile) }

            Label { text: "Recording" }
            TextField { id: recording; Layout.fillWidth: true; Layout.columnSpan: 2 }
            Button { text: "Browse…"; onClicked: browse(recording) }

            Label { text: "Part" }
            ComboBox { id: part; Layout.fillWidth: true; model: labels(form.parts) }
            Label { text: "New instrument" }
            ComboBox { id: instrument; Layout.fillWidth: true; model: labels(form.instruments) }

            Label { text: "Bars" }
            TextField { id: bars; Layout.fillWidth: true; placeholderText: "all, or 17-32" }
            Label { text: "It should" }
            ComboBox { id: mode; Layout.fillWidth: true; model: ["replace the part", "double the part"] }

            Label { text: "Movement" }
            ComboBox { id: movement; Layout.fillWidth: true; model: labels(form.movements) }
            Label { text: "Octave" }
            ComboBox { id: octave; Layout.fillWidth: true; model: labels(form.octaves) }

            Label { text: "Bar anchors" }
            TextField {
                id: anchorTimes
                Layout.fillWidth: true
                Layout.columnSpan: 3
                placeholderText: "when a misplaced bar starts: 17=1:02.5; 40@2=3:10"
            }

            CheckBox { id: force; Layout.columnSpan: 2; text: "Go on anyway, if it seems another piece" }
            CheckBox { id: topNote; Layout.columnSpan: 2; text: "Keep only the top note of chords" }
            CheckBox { id: tempo; Layout.columnSpan: 2; text: "Mark the performed tempo" }
            CheckBox { id: engrave; Layout.columnSpan: 2; text: "Also write .mscz and PDF files" }
        }

        ProgressBar { id: progress; Layout.fillWidth: true }
        Label { id: status; textFormat: Text.PlainText }

        ScrollView {
            id: scroll
            Layout.fillWidth: true
            Layout.fillHeight: true
            clip: true
            Label { id: message; width: scroll.width - 24; wrapMode: Text.Wrap; textFormat: Text.PlainText }
        }

        RowLayout {
            Layout.alignment: Qt.AlignRight
            Button { id: start; text: "Start"; enabled: !busy; onClicked: ask(form.parts.length ? "run" : "describe") }
            Button { id: stop; text: busy ? "Cancel" : "Close"; onClicked: busy ? cancel() : leave() }
        }
    }
}
