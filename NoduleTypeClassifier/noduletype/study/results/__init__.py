"""Analyses readers' answers. `report.write_report` is the entry for a study, and `label_list` for anyone's table."""
