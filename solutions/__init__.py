"""The bundled solutions: ordinary plugins that use only the public API."""
