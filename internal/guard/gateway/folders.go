package gateway

import (
	"strings"
	"time"

	"cordon/internal/guard/launch"
	"cordon/internal/guard/store"
	"cordon/internal/safetext"
)

// searchEvery spaces out the searches of a server's folders for new hooks, profiles and client configs.
const searchEvery = 2 * time.Second

// searchSoon searches the folders in the background if the server has served a call since the last time.
func (in *instance) searchSoon(link *launch.Link) {
	if !in.unsearched.Load() || !in.searches.Allow() {
		return
	}
	in.unsearched.Store(false)
	in.server.g.running.Go(func() {
		if len(link.Appeared()) > 0 {
			in.outgrown.Store(link)
		}
	})
}

// reportAppeared tells the owner of the files that run code on the host, and that a server which has
// now ended could have made.
func (in *instance) reportAppeared(link *launch.Link) {
	paths := link.Appeared()
	if len(paths) == 0 {
		return
	}
	g, name := in.server.g, in.server.name
	message := safetext.Clip("check these, unless you made them: they appeared while the server could write there, and can run code on this machine: "+strings.Join(paths, ", "), 600)
	g.log(store.Entry{Kind: "result", Server: name, User: in.key.user, Subject: "granted folder", Outcome: "flagged", Detail: message})
	g.notice("%s: %s", name, message)
	_ = g.registry.Store.Raise(store.Alert{Kind: "folder", Server: name, Message: g.redactor.String(message)}) // the log has it too
}
