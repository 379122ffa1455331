package shell

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"devctl/sys/env"
)

// notFound is fs.ErrNotExist in the shell's words.
type notFound string

func (e notFound) Error() string      { return string(e) }
func (notFound) Is(target error) bool { return target == fs.ErrNotExist }

var errFolder = errors.New("is a folder")

// LookPath returns the absolute path of the program that name runs in dir,
// with the environment's PATH. If there is none, the error is fs.ErrNotExist.
func LookPath(dir string, environment []string, name string) (string, error) {
	if !filepath.IsAbs(dir) {
		dir, _ = filepath.Abs(dir)
	}
	if strings.Contains(filepath.ToSlash(name), "/") || filepath.VolumeName(name) != "" {
		path, err := findProgram(absolute(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			return "", notFound(name + ": no such file")
		} else if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		return path, nil
	}
	if name == "devctl" { // a script's own is this one, whatever else is installed
		return os.Executable()
	}
	var problem error = notFound(name + ": command not found")
	for _, folder := range filepath.SplitList(env.List(environment).Get("PATH")) {
		candidate := absolute(dir, filepath.Join(folder, name))
		path, err := findProgram(candidate)
		if err == nil {
			return path, nil
		} else if errors.Is(err, errNotExecutable) && errors.Is(problem, fs.ErrNotExist) {
			problem = fmt.Errorf("%s: %w", candidate, err)
		}
	}
	return "", problem
}
