package stack

import "golang.org/x/sys/windows"

// sameOwner reports whether both files exist, and have one owner. A stranger's
// config in a shared folder must not take over a folder below it.
func sameOwner(outer, inner string) bool {
	a, b := ownerOf(outer), ownerOf(inner)
	return a != "" && (a == b || isAdministrators(a) || isAdministrators(b))
}

// isAdministrators is for the files that an elevated program makes.
func isAdministrators(sid string) bool { return sid == "S-1-5-32-544" }

func ownerOf(path string) string {
	descriptor, err := windows.GetNamedSecurityInfo(path, windows.SE_FILE_OBJECT, windows.OWNER_SECURITY_INFORMATION)
	if err != nil {
		return ""
	}
	owner, _, err := descriptor.Owner()
	if err != nil || owner == nil {
		return ""
	}
	return owner.String()
}
