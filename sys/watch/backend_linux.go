package watch

import (
	"github.com/fsnotify/fsnotify"

	"devctl/sys/glob"
)

// inotify has a watch on each folder, which tells of its files too.
type inotify struct{ watcher *fsnotify.Watcher }

func openBackend(report func(batch)) (backend, error) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			select {
			case event, open := <-watcher.Events:
				if !open {
					return
				}
				report(oneEvent(event.Name, event.Op))
			case _, open := <-watcher.Errors:
				if !open {
					return
				}
				report(batch{lost: true})
			}
		}
	}()
	return inotify{watcher}, nil
}

func (n inotify) add(folder string) error       { return n.watcher.Add(folder) }
func (inotify) addFile(string, glob.Stat) error { return nil }
func (n inotify) remove(folder string)          { _ = n.watcher.Remove(folder) } // a deleted folder's watch is gone already
func (n inotify) close()                        { _ = n.watcher.Close() }
