<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-halocline-project">
    <comment>Halocline project</comment>
    <sub-class-of type="application/json"/>
    <glob pattern="*.halocline"/>
  </mime-type>
</mime-info>
