"""The course as a static site. `building` writes it, and `course` is what its pages ask of the browser's Python."""
