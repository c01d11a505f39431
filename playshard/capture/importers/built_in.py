"""The importers that ship. The first one that recognizes a log reads it."""

from playshard.capture.importers import ocap, owl, table
from playshard.capture.importers.interface import Importer

IMPORTERS: tuple[Importer, ...] = (
    owl.OwlImporter(),
    ocap.OcapImporter(),
    table.TableImporter(),
)
