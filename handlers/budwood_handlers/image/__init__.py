"""The image of the sandbox. The links here put what it is built from into every install."""
