"""The menu command inside MuseScore: a dialog in QML, and the Python that does its work."""
