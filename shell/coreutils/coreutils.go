// Package coreutils implements the everyday Unix file and text utilities, so
// that scripts run on machines that lack them. They follow GNU's, in the
// C.UTF-8 locale, and run inside the calling process, on the folder,
// environment and streams of a Call.
package coreutils

import (
	"context"
	"io"
	"io/fs"
)

// Call is one invocation of a utility.
type Call struct {
	Args   []string // without the name
	Dir    string   // the absolute folder that relative paths start from
	Env    []string
	Stdin  io.Reader // nil reads as empty
	Stdout io.Writer
	Stderr io.Writer

	// Umask is the script's mask for new files. If it is nil, the process's applies.
	Umask *fs.FileMode

	// Exec runs a command for env, find or xargs, and returns its exit status.
	// Under xargs -P, several run at once.
	Exec func(ctx context.Context, command Command) int
	// LookPath returns what `which` prints for a name.
	LookPath func(name string) (string, error)
}

// A Command is one that a utility runs, with the streams of its Call.
type Command struct {
	Args    []string // with the name
	Dir     string
	Env     []string
	NoInput bool // it reads nothing, in place of the Call's Stdin
}

// Utility runs a call and returns its exit status: 130 if it is cancelled, and
// 141 if nobody reads its output any more. A cancelled call returns at once,
// and may leave behind one blocked read of Stdin, whose bytes are lost.
type Utility func(ctx context.Context, c *Call) int

// tool describes one utility.
type tool struct {
	name string
	run  func(*invocation)
	// trouble is the exit status for bad usage and failures.
	trouble int
	// flags are separated by spaces, and each one's spellings by commas. The
	// code knows a flag by its last spelling. A final "=" means that it takes a
	// value, "==" two, and "?" that it may have one attached, as in --name=value.
	flags string
}

var tools = [...]tool{
	{"basename", basename, 1, "a,multiple s,suffix="},
	{"cat", cat, 1, "n,number"},
	{"chmod", chmod, 1, "R,recursive"},
	{"cp", cp, 1, "r,R,recursive a,archive p f,force n,no-clobber u,update L,dereference P,no-dereference t,target-directory= T,no-target-directory v,verbose"},
	{"cut", cut, 1, "b,bytes= c,characters= f,fields= d,delimiter= s,only-delimited complement output-delimiter="},
	{"date", date, 1, "u,universal,utc d,date= r,reference= I,iso-8601? R,rfc-email rfc-3339="},
	{"dirname", dirname, 1, ""},
	{"env", runEnv, 125, "i,ignore-environment u,unset= 0,null"},
	{"find", runFind, 1, ""}, // see findWords
	{"grep", grep, 2, "E,extended-regexp F,fixed-strings G,basic-regexp e,regexp= f,file= i,ignore-case v,invert-match w,word-regexp x,line-regexp " +
		"c,count l,files-with-matches L,files-without-match o,only-matching q,silent,quiet s,no-messages m,max-count= n,line-number H,with-filename h,no-filename " +
		"A,after-context= B,before-context= C,context= r,recursive include= exclude= exclude-dir= a,text I color? line-buffered"},
	{"head", head, 1, "n,lines= c,bytes= q,quiet v,verbose"},
	{"jq", jq, 2, "r,raw-output j,join-output c,compact-output tab indent= S,sort-keys M,monochrome-output n,null-input R,raw-input s,slurp " +
		"e,exit-status f,from-file= arg== argjson== rawfile== slurpfile== args jsonargs"},
	{"ln", ln, 1, "s,symbolic f,force n,no-dereference r,relative T,no-target-directory v,verbose"},
	{"ls", ls, 2, "1 l h,human-readable a,all A,almost-all d,directory R,recursive t S r,reverse F,classify p"},
	{"mkdir", mkdir, 1, "p,parents m,mode= v,verbose"},
	{"mktemp", mktemp, 1, "d,directory p= tmpdir? t suffix= u,dry-run"},
	{"mv", mv, 1, "f,force n,no-clobber u,update t,target-directory= T,no-target-directory v,verbose"},
	{"nproc", nproc, 1, "all"},
	{"readlink", readlink, 1, "f,canonicalize e,canonicalize-existing m,canonicalize-missing n,no-newline"},
	{"realpath", realpath, 1, "e,canonicalize-existing m,canonicalize-missing s,no-symlinks q,quiet relative-to="},
	{"rm", rm, 1, "r,R,recursive f,force d,dir v,verbose"},
	{"rmdir", rmdir, 1, "p,parents ignore-fail-on-non-empty"},
	{"sed", sed, 1, "n,silent,quiet e,expression= f,file= E,r,regexp-extended i,in-place? s,separate z,null-data u,unbuffered"},
	{"seq", seq, 1, "s,separator= w,equal-width f,format="},
	{"sha256sum", sha256sum, 1, "b,binary t,text c,check quiet status strict ignore-missing"},
	{"sleep", sleep, 1, ""},
	{"sort", runSort, 2, "r,reverse n,numeric-sort h,human-numeric-sort V,version-sort f,ignore-case b,ignore-leading-blanks " +
		"k,key= t,field-separator= u,unique s,stable c,check o,output= z,zero-terminated"},
	{"tail", tail, 1, "n,lines= c,bytes= f,follow F q,quiet v,verbose"},
	{"tee", tee, 1, "a,append"},
	{"touch", touch, 1, "c,no-create a m r,reference= d,date= t="},
	{"tr", tr, 1, "d,delete s,squeeze-repeats c,C,complement t,truncate-set1"},
	{"uname", uname, 1, "s,kernel-name n,nodename r,kernel-release v,kernel-version m,machine o,operating-system a,all"},
	{"uniq", uniq, 1, "c,count d,repeated u,unique i,ignore-case"},
	{"wc", wc, 1, "l,lines w,words m,chars c,bytes"},
	{"which", which, 2, ""},
	{"xargs", xargs, 1, "0,null d,delimiter= a,arg-file= n,max-args= L,max-lines= I= i? P,max-procs= r,no-run-if-empty t,verbose"},
}

func find(name string) *tool {
	for i := range tools {
		if tools[i].name == name {
			return &tools[i]
		}
	}
	return nil
}

// Lookup returns the utility with the given name.
func Lookup(name string) (Utility, bool) {
	t := find(name)
	if t == nil {
		return nil, false
	}
	return t.invoke, true
}

// Names lists the utilities in alphabetical order.
func Names() []string {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.name
	}
	return names
}

// Operands reads args as the named utility would, and runs nothing. It returns
// the indexes of the arguments that are not flags, their values or a
// pattern or script. A name that is not in Names has none.
func Operands(name string, args []string) ([]int, *FlagError) {
	t := find(name)
	if t == nil {
		return nil, nil
	}
	_, operands, err := t.parse(args)
	return operands, err
}
