"""The listening page: `report.html`, and the engraving and sound that it loads from `report/`."""
