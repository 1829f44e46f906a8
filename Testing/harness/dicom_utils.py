"""`DICOMLib.DICOMUtils`, as far as the module uses it."""

import slicer

from harness.pythonqt.proxy import unwrap
from harness.standins.storage import read_series


def loadSeriesByUID(seriesUIDs):
    database = unwrap(slicer.dicomDatabase)
    return [read_series(database.filesForSeries(uid), database).GetID() for uid in seriesUIDs]
