package launch

import (
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"cordon/internal/cell"
	"cordon/internal/guard/serverdata"
	"cordon/internal/secret"
	"cordon/internal/source"
)

const (
	guestTmp = "/tmp"
	// A file that is older than the call and younger than recent may be from a job that an earlier call began.
	recent = time.Hour
	// clockTick is by how much a file's time may lag behind the clock.
	clockTick = 20 * time.Millisecond
	// These bound the work for one answer. A text above maxMessage is a document, and is read only at its ends.
	maxLookups, maxNotes, maxMessage, maxPath = 500, 10, 8 << 10, 512

	pathBreaks = " \t\r\n\"'`()[]<>{},;=|*"
)

// guestFolders says where a guest sees each area.
var guestFolders = map[serverdata.Area]string{serverdata.InHome: cell.Home, serverdata.InTmp: guestTmp, serverdata.InPackage: source.GuestDir}

// SavedFiles translates between the paths of files that a server saves in its cell, and paths that open on the host.
type SavedFiles struct {
	Data serverdata.Data
	// Limit bounds the copies, in bytes.
	Limit int64
}

// A savedFile is one that a text names.
type savedFile struct {
	area serverdata.Area
	name string
	info fs.FileInfo
}

// A handover is the work on one answer.
type handover struct {
	SavedFiles
	began   time.Time
	lookups int
	// hosts holds the host's path for each file that the answer gives by now.
	hosts map[string]string
	notes []string
}

// HandOver copies out the files that a call, which began at that time, has saved and named. In result,
// their full paths become the host's. The notes give the host's path where that would change the server's own
// words: for a bare name, for a file that only the arguments name, and for one that was saved earlier.
func (f SavedFiles) HandOver(arguments, result []byte, began time.Time) (_ []byte, notes []string) {
	h := &handover{SavedFiles: f, began: began.Add(-clockTick), hosts: map[string]string{}}
	result = secret.EditJSONEnds(result, maxMessage/2, func(v secret.Scalar) string {
		if v.Key || v.Bare || v.Under == "data" && len(v.Text) > maxPath {
			return v.Text
		}
		if n := len(v.Text); n > maxMessage {
			return h.translate(v.Text[:maxMessage/2], true) + v.Text[maxMessage/2:n-maxMessage/2] + h.translate(v.Text[n-maxMessage/2:], true)
		}
		return h.translate(v.Text, true)
	})
	secret.EditJSON(arguments, func(v secret.Scalar) string {
		if !v.Key && !v.Bare && len(v.Text) <= maxPath {
			h.translate(v.Text, false)
		}
		return v.Text
	})
	return result, h.notes
}

// translate hands over the files that text names. answer says that the server wrote it.
func (h *handover) translate(text string, answer bool) string {
	if !strings.ContainsAny(text, "./") {
		return text
	}
	var out strings.Builder
	done := 0
	for from := 0; from < len(text) && h.lookups < maxLookups; {
		word := text[from : from+wordLength(text[from:])]
		file, to := h.fileAt(text, from, word)
		if to == 0 {
			from += len(word) + 1
			continue
		}
		if host := h.give(file, text[from:to], answer); host != "" {
			out.WriteString(text[done:from] + host)
			done = to
		}
		from = to
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

func wordLength(text string) int {
	if end := strings.IndexAny(text, pathBreaks); end >= 0 {
		return end
	}
	return len(text)
}

// fileAt finds the longest name of a file that starts with word, at an offset of text. It ends at to, which is 0 for none.
func (h *handover) fileAt(text string, from int, word string) (file savedFile, to int) {
	if len(word) > maxPath || !strings.ContainsAny(strings.TrimRight(word, "."), "./") {
		return file, 0
	}
	ends := []int{from + len(word)}
	if _, _, inCell := areaOf(guestPath(word)); !inCell {
		return file, 0
	}
	// A full path may go on over spaces and brackets.
	for end := ends[0]; isFull(word) && len(ends) < 8 && end < len(text); {
		if text[end] == '\n' {
			break
		}
		end += 1 + wordLength(text[end+1:])
		ends = append(ends, end)
	}
	for _, end := range slices.Backward(ends) {
		name := strings.TrimRight(text[from:end], ".:!?")
		if file, found := h.find(guestPath(name)); found {
			return file, from + len(name)
		}
	}
	return file, 0
}

// isFull tells a path from a bare name, which may be just a name.
func isFull(name string) bool {
	return slices.ContainsFunc([]string{"/", "~/", "./", "../", "file://"}, func(start string) bool { return strings.HasPrefix(name, start) })
}

// guestPath resolves a name as the server means it, in its usual working folder.
func guestPath(name string) string {
	if rest, isURL := strings.CutPrefix(name, "file://"); isURL {
		name, _ = url.PathUnescape(rest)
	}
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(cell.Home, strings.TrimPrefix(name, "~/"))
}

func areaOf(guest string) (serverdata.Area, string, bool) {
	for area, folder := range guestFolders {
		if name, inside := strings.CutPrefix(guest, folder+"/"); inside {
			return area, name, true
		}
	}
	return "", "", false
}

func (h *handover) find(guest string) (savedFile, bool) {
	area, name, inCell := areaOf(guest)
	if !inCell {
		return savedFile{}, false
	}
	h.lookups++
	info, err := h.Data.Stat(area, name)
	// The area may be a folder below the guest's, as node_modules/@scope/name is.
	for range 3 {
		if _, below, deeper := strings.Cut(name, "/"); err != nil && deeper && area == serverdata.InPackage {
			name = below
			info, err = h.Data.Stat(area, name)
		}
	}
	if err != nil {
		return savedFile{}, false
	}
	return savedFile{area, name, info}, info.IsDir() || info.Mode().IsRegular()
}

// give copies a file out if it is news, and returns what the answer should say in place of named, or "".
func (h *handover) give(file savedFile, named string, answer bool) string {
	fresh, inPlace := file.info.ModTime().After(h.began), answer && isFull(named) && file.area != serverdata.InPackage
	earlier := answer && isFull(named) && time.Since(file.info.ModTime()) < recent && !file.info.IsDir()
	// What a granted path is mounted on has nothing in it.
	if !fresh && !earlier || !h.Data.Stores(file.area, file.name) {
		return ""
	}
	key := path.Join(string(file.area), file.name)
	host, told := h.hosts[key]
	if !told {
		var err error
		if host, err = h.Data.Save(file.area, file.name, h.Limit); err != nil {
			h.note("%s could not be copied out of the server's sandbox: %v", named, err)
			return ""
		}
		h.hosts[key] = host
	}
	switch {
	case fresh && inPlace && strings.HasPrefix(named, "file://"):
		return (&url.URL{Scheme: "file", Path: host}).String()
	case fresh && inPlace:
		return host
	case !told:
		h.note("on this machine, %s is %s", named, host)
	}
	return ""
}

func (h *handover) note(format string, args ...any) {
	if len(h.notes) < maxNotes {
		h.notes = append(h.notes, fmt.Sprintf(format, args...))
	}
}

// TakeBack turns each string of a JSON text that is the host's path of a saved file into the server's own.
func (f SavedFiles) TakeBack(data []byte) []byte {
	return secret.EditJSON(data, func(v secret.Scalar) string {
		host, isURL := strings.CutPrefix(v.Text, "file://")
		if isURL {
			host, _ = url.PathUnescape(host)
		}
		area, name, saved := f.Data.Origin(host)
		if !saved || guestFolders[area] == "" {
			return v.Text
		}
		guest := path.Join(guestFolders[area], name)
		if isURL {
			return (&url.URL{Scheme: "file", Path: guest}).String()
		}
		return guest
	})
}
