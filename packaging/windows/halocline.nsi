; build.py defines VERSION, BUNDLE, OUTPUT and ICON. It installs for one user, with no administrator.
Unicode true
!include MUI2.nsh
!define UNINSTALL_KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\Halocline"
!define MUI_ICON "${ICON}"

Name "Halocline ${VERSION}"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\Halocline"
RequestExecutionLevel user
SetCompressor lzma

; There is no choice of folder, so that uninstalling can never remove a user's own files.
!insertmacro MUI_PAGE_WELCOME
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

Section
    RMDir /r "$INSTDIR\_internal" ; an older release's libraries
    SetOutPath "$INSTDIR"
    File /r "${BUNDLE}\*"
    WriteUninstaller "$INSTDIR\uninstall.exe"
    CreateShortcut "$SMPROGRAMS\Halocline.lnk" "$INSTDIR\halocline-window.exe"
    WriteRegStr HKCU "Software\Classes\.halocline" "" "Halocline.Project"
    WriteRegStr HKCU "Software\Classes\Halocline.Project" "" "Halocline project"
    WriteRegStr HKCU "Software\Classes\Halocline.Project\shell\open\command" "" '"$INSTDIR\halocline-window.exe" "%1"'
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayName "Halocline"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayVersion "${VERSION}"
    WriteRegStr HKCU "${UNINSTALL_KEY}" DisplayIcon "$INSTDIR\halocline-window.exe"
    WriteRegStr HKCU "${UNINSTALL_KEY}" UninstallString '"$INSTDIR\uninstall.exe"'
SectionEnd

Section Uninstall
    RMDir /r "$INSTDIR\_internal"
    Delete "$INSTDIR\halocline.exe"
    Delete "$INSTDIR\halocline-window.exe"
    Delete "$INSTDIR\uninstall.exe"
    RMDir "$INSTDIR"
    Delete "$SMPROGRAMS\Halocline.lnk"
    DeleteRegKey HKCU "Software\Classes\.halocline"
    DeleteRegKey HKCU "Software\Classes\Halocline.Project"
    DeleteRegKey HKCU "${UNINSTALL_KEY}"
SectionEnd
