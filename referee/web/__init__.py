"""Pages, served or written as static files, and the upload route."""
