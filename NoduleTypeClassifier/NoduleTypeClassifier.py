"""The file that Slicer loads at every start. So it imports the rest only when the module is opened."""

from __future__ import annotations

from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

_RECORD_ATTRIBUTE = (
    "NoduleTypeClassifier.Case"  # as in scene/stored_scan.py, which is too slow to import at every start
)


class NoduleTypeClassifier(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("Nodule Type Classifier")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Quantification")]
        parent.dependencies = ["Markups", "Segmentations", "Tables"]
        parent.contributors = ["The NoduleTypeClassifier authors"]
        parent.helpText = _(
            "Click a lung nodule in a chest CT to see its type, its size and the follow-up that the guidelines advise. "
            "Keys: N marks a nodule, C confirms its type, and 1 to 6 give your own. D searches the scan, and A and X "
            "accept and reject what it proposes. J and K go from nodule to nodule, and U undoes. "
            "Research software, not a medical device."
        )
        parent.acknowledgementText = _(
            "The method follows Ciompi et al., Scientific Reports 2017. "
            "The weights were trained on LIDC-IDRI (Armato et al., Medical Physics 2011; CC BY 3.0). "
            "One network starts from timm's ResNet-18 (Apache 2.0)."
        )
        slicer.app.connect("startupCompleted()", self.registerSampleData)
        self._importObserver = slicer.mrmlScene.AddObserver(slicer.mrmlScene.EndImportEvent, self._onSceneImported)
        slicer.app.moduleManager().connect("moduleAboutToBeUnloaded(QString)", self._onUnloading)

    def registerSampleData(self) -> None:
        import SampleData

        for name, load in {"ChestPhantom": _loadPhantom, "ChestPhantomFollowUp": _loadPhantomPair}.items():
            SampleData.SampleDataLogic.registerCustomSampleDataSource(
                category="Nodule Type Classifier",
                sampleName=name,
                uris=[],
                fileNames=[],
                thumbnailFileName=self.resourcePath("Icons/Phantom.png"),
                customDownloader=load,
            )

    def _onSceneImported(self, *_event: Any) -> None:
        """Have the module take charge of loaded results at once: their points may have come from a wrong file."""
        nodes = slicer.util.getNodesByClass("vtkMRMLScriptedModuleNode")
        if any(node.GetAttribute(_RECORD_ATTRIBUTE) for node in nodes):
            slicer.util.getModuleWidget(self.moduleName)

    def _onUnloading(self, moduleName: str) -> None:
        if moduleName == self.moduleName:
            slicer.mrmlScene.RemoveObserver(self._importObserver)
            slicer.app.moduleManager().disconnect("moduleAboutToBeUnloaded(QString)", self._onUnloading)


def _loadPhantom(_source: Any) -> Any:
    from NoduleTypeClassifierLib.scene.sample import loadPhantom

    return loadPhantom()


def _loadPhantomPair(source: Any) -> Any:
    from NoduleTypeClassifierLib.scene.sample import addEarlierPhantom

    addEarlierPhantom()
    return _loadPhantom(source)


class NoduleTypeClassifierWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from NoduleTypeClassifierLib.module_panel import ModulePanel

        super().setup()
        self.panel = ModulePanel()
        self.logic = self.panel.logic  # what slicer.util.getModuleLogic returns
        self.layout.addWidget(self.panel)
        if getattr(self.parent, "isEntered", False):  # after Reload, Slicer does not call enter again
            self.enter()

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.cleanup()


class NoduleTypeClassifierTest(ScriptedLoadableModuleTest):
    def setUp(self) -> None:
        slicer.mrmlScene.Clear(0)

    def runTest(self, **_options: Any) -> None:
        self.setUp()
        self.test_phantom()

    def test_phantom(self) -> None:
        from NoduleTypeClassifierLib.self_test import SelfTest

        steps = SelfTest(self, slicer.util.getModuleWidget("NoduleTypeClassifier").panel)
        for step in (
            steps.markTheSolidNodule,
            steps.giveTypeAndSize,
            steps.saveAndReopen,
            steps.delete,
            steps.findTheNodules,
            steps.compareWithTheEarlierScan,
        ):
            self.delayDisplay(step.__name__)
            step()
        self.delayDisplay("Test passed")
