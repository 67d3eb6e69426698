"""BOP's scene folders."""
