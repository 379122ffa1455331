package check

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

// checkInotify warns when most of the user's inotify instances or watches are in use.
// proc is Linux's /proc; without the limits in it there is nothing to check.
func (r *Report) checkInotify(proc fs.ReadLinkFS, uid int) {
	instances, watches := inotifyUse(proc, uid)
	var room []string
	for _, resource := range []struct {
		name         string
		used, plenty int
	}{{"instances", instances, 1024}, {"watches", watches, 1 << 20}} {
		text, _ := fs.ReadFile(proc, "sys/fs/inotify/max_user_"+resource.name)
		limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if err != nil {
			return
		}
		use := fmt.Sprintf("%d of %d inotify %s", resource.used, limit, resource.name)
		room = append(room, use)
		if resource.used*10 >= limit*9 {
			r.add(Watching, Warning, use+" are in use, so changes to files may go unseen",
				fmt.Sprintf("raise the limit with `sudo sysctl fs.inotify.max_user_%s=%d`", resource.name, max(resource.plenty, 2*limit)))
		}
	}
	r.pass(Watching, strings.Join(room, " and ")+" are in use")
}

// inotifyUse is an estimate: it counts an instance once for each descriptor of it.
func inotifyUse(proc fs.ReadLinkFS, uid int) (instances, watches int) {
	processes, _ := fs.Glob(proc, "[0-9]*")
	for _, pid := range processes {
		status, _ := fs.ReadFile(proc, pid+"/status")
		if !strings.Contains(string(status), fmt.Sprintf("\nUid:\t%d\t", uid)) {
			continue
		}
		descriptors, _ := fs.ReadDir(proc, pid+"/fd")
		for _, descriptor := range descriptors {
			if target, _ := proc.ReadLink(pid + "/fd/" + descriptor.Name()); target == "anon_inode:inotify" {
				info, _ := fs.ReadFile(proc, pid+"/fdinfo/"+descriptor.Name())
				instances, watches = instances+1, watches+strings.Count(string(info), "inotify wd:")
			}
		}
	}
	return instances, watches
}
