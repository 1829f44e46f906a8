"""The harness's application behaves like Slicer where the module depends on it."""

import textwrap

import ctk
import numpy as np
import pytest
import qt
import slicer
import vtk

from failures import VTKError

BALL_RAS = (20.0, -10.0, 5.0)


@pytest.fixture
def volume(desktop):
    s, a, r = np.mgrid[-30:30, -50:50, -50:50]
    ball = (r - BALL_RAS[0]) ** 2 + (a - BALL_RAS[1]) ** 2 + (s - BALL_RAS[2]) ** 2 < 64
    ijk_to_ras = np.array([[1, 0, 0, -50], [0, 1, 0, -50], [0, 0, 1, -30], [0, 0, 0, 1.0]])
    node = slicer.util.addVolumeFromArray(np.where(ball, 0, -900).astype(np.int16), ijk_to_ras, "Ball")
    slicer.util.setSliceViewerLayers(background=node, fit=True)
    return node


@pytest.fixture
def probe(tmp_path):
    """A module that notes what Slicer calls."""
    path = tmp_path / "Probe.py"
    source = """
        import slicer
        from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget
        calls = []
        class Probe(ScriptedLoadableModule):
            def __init__(self, parent):
                super().__init__(parent)
                calls.clear()
                slicer.app.connect("startupCompleted()", lambda: calls.append("started"))
        class ProbeWidget(ScriptedLoadableModuleWidget):
            calls = calls
            def setup(self):
                calls.append("setup")
                self.parent.connect("mrmlSceneChanged(vtkMRMLScene*)", lambda: calls.append("scene"))
            def enter(self): calls.append("enter")
            def exit(self): calls.append("exit")
            def cleanup(self): calls.append("cleanup")
    """
    path.write_text(textwrap.dedent(source))
    return path


def start_placing():
    points = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLMarkupsFiducialNode")
    selection = slicer.app.applicationLogic().GetSelectionNode()
    selection.SetReferenceActivePlaceNodeClassName(points.GetClassName())
    selection.SetActivePlaceNodeID(points.GetID())
    interaction = slicer.app.applicationLogic().GetInteractionNode()
    interaction.SetCurrentInteractionMode(interaction.Place)
    return points


def test_a_module_is_called_in_slicers_order(desktop, probe):
    widget = desktop.open_module(probe)
    desktop.leave_module()
    desktop.open_module(probe)
    desktop.quit()
    assert widget.calls == ["started", "setup", "scene", "enter", "exit", "enter", "exit", "cleanup"]


def test_a_reload_cleans_up_the_old_widget_and_does_not_enter_the_new(desktop, probe):
    old = desktop.open_module(probe)
    assert desktop.reload_module(probe.stem).calls == ["setup"]
    assert old.calls[-2:] == ["enter", "cleanup"]


def test_without_a_main_window_there_is_no_layout_and_no_enter(headless, probe):
    assert headless.open_module(probe).calls == ["started", "setup", "scene"]
    assert slicer.app.layoutManager() is None
    assert slicer.util.mainWindow() is None
    assert slicer.app.testingEnabled()


@pytest.mark.parametrize("view", ["Red", "Green", "Yellow"])
def test_hover_previews_and_click_places(desktop, volume, view):
    points = start_placing()
    desktop.hover_at(BALL_RAS, view)
    assert (points.GetNumberOfControlPoints(), points.GetNumberOfDefinedControlPoints()) == (1, 0)
    desktop.click_at(BALL_RAS, view)
    assert points.GetNumberOfDefinedControlPoints() == 1
    assert tuple(points.GetNthControlPointPositionWorld(0)) == pytest.approx(BALL_RAS, abs=0.3)


def test_a_drag_moves_a_point_and_ends_the_interaction(desktop, volume):
    points, ended = start_placing(), []
    desktop.click_at(BALL_RAS)
    points.AddObserver(points.PointEndInteractionEvent, lambda *_: ended.append(True))
    desktop.drag(BALL_RAS, (0, 10, 5))
    assert tuple(points.GetNthControlPointPositionWorld(0)) == pytest.approx((0, 10, 5), abs=0.5)
    assert ended == [True]


def test_a_screenshot_shows_the_volume_and_a_segment(desktop, volume, tmp_path):
    from PIL import Image

    segmentation = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLSegmentationNode")
    segmentation.CreateDefaultDisplayNodes()
    segment = segmentation.GetSegmentation().AddEmptySegment("", "Ball", (0, 0, 1))
    ball = (slicer.util.arrayFromVolume(volume) == 0).astype(np.uint8)
    slicer.util.updateSegmentBinaryLabelmapFromArray(ball, segmentation, segment, volume)
    start_placing()
    desktop.click_at(BALL_RAS)
    desktop.set_theme("dark")
    desktop.screenshot(tmp_path / "window.png")
    pixels = np.asarray(Image.open(tmp_path / "window.png").convert("RGB")).astype(int)
    assert (pixels[..., 2] - pixels[..., 0] > 100).sum() > 1000
    assert pixels[400, 200].max() < 80


def test_a_scene_survives_saving_closing_and_loading(desktop, volume, tmp_path):
    start_placing()
    desktop.click_at(BALL_RAS)
    desktop.save_scene(tmp_path / "scene.mrb")
    desktop.close_scene()
    assert not slicer.util.getNodesByClass("vtkMRMLVolumeNode")
    desktop.load_scene(tmp_path / "scene.mrb")
    assert slicer.util.arrayFromVolume(slicer.util.getNode("Ball")).shape == (60, 100, 100)
    assert slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")[0].GetNumberOfControlPoints() == 1


def test_an_exception_in_a_slot_fails_the_test(desktop):
    button = qt.QPushButton("Divide")
    button.connect("clicked()", lambda: 1 / 0)
    desktop.show(button)
    with pytest.raises(ZeroDivisionError):
        desktop.click(button)


def test_an_exception_in_an_observer_fails_the_test(desktop):
    subject = vtk.vtkObject()
    subject.AddObserver(vtk.vtkCommand.ModifiedEvent, lambda *_: 1 / 0)
    subject.Modified()
    with pytest.raises(ZeroDivisionError):
        desktop.settle()


def test_an_error_in_slicers_log_fails_the_test(desktop):
    slicer.vtkMRMLMarkupsFiducialNode().GetNthControlPointLabel(3)
    with pytest.raises(VTKError):
        desktop.settle()


def test_a_shortcut_fires_except_while_typing(desktop):
    holder, edit, button, fired = qt.QWidget(), qt.QLineEdit(), qt.QPushButton("Next"), []
    column = qt.QVBoxLayout(holder)
    column.addWidget(edit)
    column.addWidget(button)
    shortcut = qt.QShortcut(qt.QKeySequence("1"), holder)
    shortcut.connect("activated()", lambda: fired.append(1))
    desktop.show(holder)
    desktop.type(edit, "Félix 肺 1")
    assert (edit.text, fired) == ("Félix 肺 1", [])
    desktop.click(button)
    desktop.press("1")
    assert fired == [1]


def test_dialogs_follow_the_script_and_an_unexpected_one_fails(desktop):
    desktop.dialogs.answer(True, False, "a.csv")
    assert slicer.util.confirmOkCancelDisplay("First?")
    assert not slicer.util.confirmYesNoDisplay("Second?")
    assert qt.QFileDialog.getSaveFileName(None, "Third") == "a.csv"
    slicer.util.errorDisplay("Fourth", detailedText="why")
    assert [shown.text for shown in desktop.dialogs.shown] == ["First?", "Second?", "", "Fourth"]
    with pytest.raises(AssertionError, match="no answer"):
        slicer.util.confirmOkCancelDisplay("Fifth?")


def test_a_node_selector_follows_the_scene(desktop):
    selector, seen = slicer.qMRMLNodeComboBox(), []
    selector.nodeTypes = ["vtkMRMLScalarVolumeNode"]
    selector.connect("currentNodeChanged(vtkMRMLNode*)", lambda node: seen.append(node and node.GetName()))
    first = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "first")
    assert selector.currentNode() is None
    selector.setMRMLScene(slicer.mrmlScene)
    slicer.mrmlScene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode", "a label map is a scalar volume")
    slicer.mrmlScene.RemoveNode(first)
    desktop.close_scene()
    assert seen == ["first", "a label map is a scalar volume", None]
    selector.delete()


def test_a_collapsed_section_hides_its_contents_from_the_user(desktop):
    section, button = ctk.ctkCollapsibleButton(), qt.QPushButton("Inside")
    section.collapsed = True
    qt.QVBoxLayout(section).addWidget(button)
    desktop.show(section)
    with pytest.raises(AssertionError, match="cannot see"):
        desktop.click(button)
    desktop.click(section)
    desktop.click(button)


def test_a_wide_panel_is_noticed(desktop):
    desktop.show(qt.QLabel("narrow"))
    assert desktop.panel_fits
    desktop.show(qt.QLabel("wide " * 40))
    assert not desktop.panel_fits


def test_dicom_tags_are_found_through_the_volume(desktop, real_series):
    volume = desktop.load_dicom(real_series["LIDC-IDRI-0003"])
    uid = volume.GetAttribute("DICOM.instanceUIDs").split()[0]
    assert volume.GetImageData().GetDimensions() == (512, 512, 140)
    assert volume.GetSpacing()[2] == pytest.approx(2.5)
    assert slicer.dicomDatabase.instanceValue(uid, "0008,0060") == "CT"
    assert slicer.dicomDatabase.instanceValue("unknown", "0008,0060") == ""
