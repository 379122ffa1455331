// Release builds devctl for every system, and leaves archives and their checksums in dist/.
//
//	go run ./internal/release VERSION [OS/ARCH...]
package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) < 2 || !regexp.MustCompile(`^[\w.+-]+$`).MatchString(os.Args[1]) {
		log.Fatal("give a version of letters, digits and . + - _")
	}
	targets := os.Args[2:]
	if len(targets) == 0 {
		targets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}
	}
	if err := release(os.Args[1], targets); err != nil {
		log.Fatal(err)
	}
}

func release(version string, targets []string) error {
	if err := errors.Join(os.RemoveAll("dist"), os.Mkdir("dist", 0o755)); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, target := range targets {
		system, arch, _ := strings.Cut(target, "/")
		name, archive, err := build(version, system, arch)
		if err == nil {
			err = os.WriteFile(filepath.Join("dist", name), archive, 0o644)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
		fmt.Fprintf(io.MultiWriter(&sums, os.Stdout), "%x  %s\n", sha256.Sum256(archive), name)
	}
	return os.WriteFile(filepath.Join("dist", "SHA256SUMS"), sums.Bytes(), 0o644)
}

func build(version, system, arch string) (name string, archive []byte, err error) {
	dir, err := os.MkdirTemp("", "devctl-release")
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(dir)
	// The tag leaves out a Markdown renderer that every start would pay for.
	cmd := exec.Command("go", "build", "-trimpath", "-tags=urfave_cli_no_docs", "-ldflags=-s -w -X devctl/internal/ui/cli.stampedVersion="+version, "-o", dir, ".")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+arch), os.Stderr
	if err := cmd.Run(); err != nil {
		return "", nil, err
	}
	pack, extension := packTar, "tar.gz"
	if system == "windows" {
		pack, extension = packZip, "zip"
	}
	var packed bytes.Buffer
	err = pack(&packed, os.DirFS(dir))
	return fmt.Sprintf("devctl_%s_%s_%s.%s", version, system, arch, extension), packed.Bytes(), err
}

func packTar(to io.Writer, files fs.FS) error {
	program, err := fs.ReadFile(files, "devctl")
	if err != nil {
		return err
	}
	compressor := gzip.NewWriter(to)
	archive := tar.NewWriter(compressor)
	// Not AddFS: a file built on Windows has no executable bit to copy.
	if err := archive.WriteHeader(&tar.Header{Name: "devctl", Mode: 0o755, Size: int64(len(program))}); err != nil {
		return err
	}
	_, err = archive.Write(program)
	return errors.Join(err, archive.Close(), compressor.Close())
}

func packZip(to io.Writer, files fs.FS) error {
	archive := zip.NewWriter(to)
	return errors.Join(archive.AddFS(files), archive.Close())
}
