"""Writes a scan as a DICOM series."""

import numpy as np
import pydicom
from pydicom import Dataset
from pydicom.dataset import FileMetaDataset
from pydicom.uid import CTImageStorage, EnhancedCTImageStorage, ExplicitVRLittleEndian, generate_uid

from noduletype.base.geometry import apply


def dataset(**attributes):
    made = Dataset()
    made.update(attributes)
    return made


def write_series(folder, scan, leave_out=lambda z_mm: False, frames_per_file=1, **attributes):
    """Write the slices in the scan's own order, without those at some heights. None removes an attribute."""
    folder.mkdir(parents=True)
    shared = {keyword: generate_uid() for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")}
    spacing = np.linalg.norm(scan.ijk_to_lps[:3, :3], axis=0)
    measures = {"PixelSpacing": spacing[1::-1].round(4).tolist(), "SliceThickness": round(spacing[2], 3)}
    orientation = {"ImageOrientationPatient": (scan.ijk_to_lps[:3, :2] / spacing[:2]).T.ravel().round(8).tolist()}

    def position(k):
        return {"ImagePositionPatient": apply(scan.ijk_to_lps, (0, 0, k)).round(3).tolist()}

    kept = [k for k in range(len(scan.hu_kji)) if not leave_out(apply(scan.ijk_to_lps, (0, 0, k))[2])]
    for start in range(0, len(kept), frames_per_file):
        ks = kept[start : start + frames_per_file]
        image = dataset(
            **{"SOPClassUID": CTImageStorage, "SOPInstanceUID": generate_uid(), "Modality": "CT"},
            **{"PatientName": "Phantom^Chest", "PatientID": "PHANTOM-1", "StudyDate": "20240315"},
            **{"SeriesNumber": 2, "InstanceNumber": ks[0] + 1, "WindowCenter": -600, "WindowWidth": 1500},
            **{"Rows": scan.hu_kji.shape[1], "Columns": scan.hu_kji.shape[2]},
            **{"SamplesPerPixel": 1, "PhotometricInterpretation": "MONOCHROME2", "PixelRepresentation": 1},
            **{"BitsAllocated": 16, "BitsStored": 16, "HighBit": 15, "RescaleSlope": 1, "RescaleIntercept": 0},
            **shared,
        )
        if frames_per_file == 1:
            image.update({**measures, **orientation, **position(ks[0])})
        else:
            image.SOPClassUID, image.NumberOfFrames = EnhancedCTImageStorage, len(ks)
            image.SharedFunctionalGroupsSequence = [dataset(PixelMeasuresSequence=[dataset(**measures)])]
            image.PerFrameFunctionalGroupsSequence = [
                dataset(
                    PlanePositionSequence=[dataset(**position(k))], PlaneOrientationSequence=[dataset(**orientation)]
                )
                for k in ks
            ]
        image.PixelData = scan.hu_kji[ks].astype("<i2").tobytes()
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        image.file_meta.MediaStorageSOPClassUID = image.SOPClassUID
        image.file_meta.MediaStorageSOPInstanceUID = image.SOPInstanceUID
        image.file_meta.FileMetaInformationGroupLength = 0  # pydicom fills it in
        image.preamble = bytes(128)
        image.update(attributes)
        for keyword in (keyword for keyword, value in attributes.items() if value is None):
            del image[keyword]
        if pydicom.__version_info__ < ("3",):
            image.is_little_endian, image.is_implicit_VR = True, False
        image.save_as(folder / f"{ks[0]:03}.dcm")
    return folder
