package compat

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// The library's cd has no options and no CDPATH, its pwd prints whatever PWD
// holds, and its pushd, popd and dirs neither rotate nor shorten HOME to ~.

func (in *Interpreter) cd(args []string) int {
	flags, args, err := ParseFlags(args, "LPe")
	if err != nil {
		return in.Fail(2, "cd: %v", err)
	} else if len(args) > 1 {
		return in.Fail(1, "cd: too many arguments")
	}
	var path string
	announce := len(args) == 1 && args[0] == "-"
	if len(args) == 1 && !announce {
		path, announce = in.searchCDPath(args[0])
	} else {
		name := "HOME"
		if announce {
			name = "OLDPWD"
		}
		var isSet bool
		if path, isSet = in.Lookup(name); !isSet {
			return in.Fail(1, "cd: %s is not set", name)
		}
	}
	if !in.changeDir("cd", path, flags.Has("P") || in.options[physical] && !flags.Has("L")) {
		return 1
	}
	if announce {
		return in.print("cd", filepath.ToSlash(in.Dir)+"\n")
	}
	return 0
}

// searchCDPath reports whether it found the folder somewhere else than here.
func (in *Interpreter) searchCDPath(path string) (string, bool) {
	if first, _, _ := strings.Cut(path, "/"); filepath.IsAbs(path) || first == "" || first == "." || first == ".." {
		return path, false
	}
	for _, dir := range filepath.SplitList(in.Get("CDPATH")) {
		if found := filepath.Join(dir, path); in.isFolder(found) {
			return found, dir != ""
		}
	}
	return path, false
}

func (in *Interpreter) changeDir(builtin, path string, physical bool) bool {
	dir := in.Dir
	if path != "" {
		dir = Absolute(in.Dir, path)
	}
	_, err := os.Stat(dir + "/.") // which takes the right to search it
	if err == nil && !in.isFolder(dir) {
		err = syscall.ENOTDIR
	}
	// link/.. is where link is, even when no such path exists beside its target.
	if logical := filepath.Clean(dir); !physical && in.isFolder(logical) && (err == nil || in.leadsThroughFolders(dir)) {
		dir, err = logical, nil
	} else if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return in.reject("%s: %s: %v", builtin, path, err)
	}
	if !filepath.IsAbs(path) {
		path = in.Dir
	}
	in.Dir = withRootOf(path, dir)
	return in.Set("OLDPWD", in.Get("PWD")) && in.export("OLDPWD") && in.Set("PWD", filepath.ToSlash(in.Dir))
}

// withRootOf gives a cleaned folder the root of the path that it came from, since bash tells // from /.
func withRootOf(path, dir string) string {
	if runtime.GOOS != "windows" && strings.HasPrefix(path, "//") && !strings.HasPrefix(path, "///") {
		return "/" + dir
	}
	return dir
}

// leadsThroughFolders reports whether a path has "..", and each comes after a folder.
func (in *Interpreter) leadsThroughFolders(path string) bool {
	parts := strings.Split(filepath.ToSlash(path), "/")
	for i, part := range parts {
		before := filepath.Clean(strings.Join(parts[:i], "/") + "/")
		if part == ".." && !strings.HasPrefix(in.Dir, before) && !in.isFolder(before) { // the working folder may be gone
			return false
		}
	}
	return slices.Contains(parts, "..")
}

func (in *Interpreter) pwd(args []string) int {
	flags, _, err := ParseFlags(args, "LP")
	if err != nil {
		return in.Fail(2, "pwd: %v", err)
	}
	dir := in.Dir
	if flags.Has("P") || in.options[physical] && !flags.Has("L") {
		if dir, err = filepath.EvalSymlinks(dir); err != nil {
			return in.Fail(1, "pwd: %v", err)
		}
		dir = withRootOf(in.Dir, dir)
	}
	return in.print("pwd", filepath.ToSlash(dir)+"\n")
}

// dirStack starts with the working folder.
func (in *Interpreter) dirStack() []string {
	return append([]string{filepath.ToSlash(in.Dir)}, in.dirs...)
}

// stackIndex reads N or +N from the top of a stack, or -N from its bottom.
func stackIndex(arg string, size int) (int, bool) {
	n, err := strconv.Atoi(arg)
	if strings.HasPrefix(arg, "-") {
		n += size - 1
	}
	return n, err == nil && 0 <= n && n < size
}

// stackArguments splits off the +N or -N of pushd, popd or dirs. The index is -1 if there is none.
func (in *Interpreter) stackArguments(builtin, known string, args []string) (flags Flags, index int, rest []string, status int) {
	index = -1
	at := slices.IndexFunc(args, func(arg string) bool {
		return len(arg) > 1 && strings.ContainsAny(arg[:1], "+-") && strings.Trim(arg[1:], "0123456789") == ""
	})
	if at >= 0 {
		var ok bool
		if index, ok = stackIndex(args[at], 1+len(in.dirs)); !ok {
			return nil, 0, nil, in.Fail(1, "%s: the stack has no entry %s", builtin, args[at])
		}
		args = slices.Delete(slices.Clone(args), at, at+1)
	}
	flags, rest, err := ParseFlags(args, known)
	switch {
	case err != nil:
		status = in.Fail(2, "%s: %v", builtin, err)
	case len(rest) > 0 && builtin != "pushd":
		status = in.Fail(2, "%s: too many arguments", builtin)
	case len(rest) > 1:
		status = in.Fail(1, "%s: too many arguments", builtin)
	}
	return flags, index, rest, status
}

func (in *Interpreter) pushd(args []string) int {
	flags, index, rest, status := in.stackArguments("pushd", "n", args)
	stack := in.dirStack()
	switch {
	case status != 0:
		return status
	case len(rest) == 1 && flags.Has("n"):
		in.dirs = append([]string{rest[0]}, in.dirs...)
		return in.listDirs(nil)
	case len(rest) == 1:
		if in.cd([]string{"--", rest[0]}) != 0 {
			return 1
		}
		in.dirs = stack
		return in.listDirs(nil)
	case index >= 0:
		stack = slices.Concat(stack[index:], stack[:index])
	case len(stack) < 2:
		return in.Fail(1, "pushd: there is no other folder")
	default:
		stack[0], stack[1] = stack[1], stack[0]
	}
	return in.setStack("pushd", stack, !flags.Has("n"))
}

func (in *Interpreter) popd(args []string) int {
	flags, index, _, status := in.stackArguments("popd", "n", args)
	if status != 0 {
		return status
	} else if len(in.dirs) == 0 {
		return in.Fail(1, "popd: the stack is empty")
	}
	index = max(index, 0)
	if index == 0 && flags.Has("n") {
		index = 1
	}
	return in.setStack("popd", slices.Delete(in.dirStack(), index, index+1), index == 0)
}

func (in *Interpreter) setStack(builtin string, stack []string, enter bool) int {
	if enter && !in.changeDir(builtin, stack[0], in.options[physical]) {
		return 1
	}
	in.dirs = stack[1:]
	return in.listDirs(nil)
}

func (in *Interpreter) listDirs(args []string) int {
	flags, index, _, status := in.stackArguments("dirs", "clpv", args)
	if status != 0 {
		return status
	} else if flags.Has("c") {
		in.dirs = nil
		return 0
	}
	stack, home := in.dirStack(), in.Get("HOME")
	for i, dir := range stack {
		if rest, ok := strings.CutPrefix(dir+"/", home+"/"); ok && len(home) > 1 && !flags.Has("l") {
			stack[i] = strings.TrimSuffix("~/"+rest, "/")
		}
		if flags.Has("v") {
			stack[i] = fmt.Sprintf("%2d  %s", i, stack[i])
		}
	}
	if index >= 0 {
		stack = stack[index : index+1]
	}
	if flags.Has("pv") {
		return in.print("dirs", strings.Join(stack, "\n")+"\n")
	}
	return in.print("dirs", strings.Join(stack, " ")+"\n")
}
