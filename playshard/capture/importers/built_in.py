"""The importers that ship. The first one that recognizes a log reads it."""

from playshard.capture.importers import lerobot, minerl, nitrogen, ocap, owl, table, vpt
from playshard.capture.importers.interface import Importer

IMPORTERS: tuple[Importer, ...] = (
    owl.OwlImporter(),
    ocap.OcapImporter(),
    vpt.VptImporter(),
    minerl.MinerlImporter(),
    nitrogen.NitrogenImporter(),
    lerobot.LerobotImporter(),
    table.TableImporter(),
)
