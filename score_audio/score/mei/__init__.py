"""MEI is translated into MusicXML, so that one reader decides what sounds and in what order."""
