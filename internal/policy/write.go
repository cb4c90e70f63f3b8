package policy

import (
	"bytes"
	_ "embed"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// Schema is the JSON Schema of policy.yaml.
//
//go:embed policy.schema.json
var Schema string

// Header is the first line of each policy that cordon writes.
const Header = "# cordon policy: what this server is, and all that it may do. The rest is denied.\n"

var comments = [...][2]string{
	{"server", "The exact code. The digest covers its whole dependency tree."},
	{"remote", "A server that runs elsewhere. ${NAME} in a header is a secret."},
	{"hosts", "HOST[:PORT], on 443 and 80 by default. An empty list allows nothing."},
	{"suggested", "Switched off. Move a host to the list above to allow it."},
	{"secrets", "The server holds a stand-in; the real value goes only to `hosts`.\n`cordon servers add` asks you to confirm a `proposed` host."},
	{"folders", "PATH[:rw]. " + Project + " is the client's current project."},
	{"needs", "Made up during analysis. Supply them with --env NAME=VALUE and --mount PATH[:rw]."},
	{"client", "What the server may ask of your client."},
	{"results", "Injected instructions in a result: flag, block, or hold for review."},
	{"limits", ""},
	{"disabled", "Tools that are switched off. Delete a line to switch one on."},
	{"tools", "The approved definitions. A new or changed one is hidden until you approve it."},
	{"lock", "The exact dependencies, for a reinstall. Nothing below needs reading."},
}

// Marshal writes the policy as commented YAML.
func (p *Policy) Marshal() ([]byte, error) {
	var root yaml.Node
	if err := root.Encode(p); err != nil {
		return nil, fmt.Errorf("writing the policy: %w", err)
	}
	out := bytes.NewBufferString(Header)
	for i := 0; i < len(root.Content); i += 2 {
		for _, comment := range comments {
			if key := root.Content[i]; key.Value == comment[0] {
				key.HeadComment = comment[1]
				out.WriteByte('\n')
			}
		}
		encoder := yaml.NewEncoder(out)
		encoder.SetIndent(2)
		if err := encoder.Encode(&yaml.Node{Kind: yaml.MappingNode, Content: root.Content[i : i+2]}); err != nil {
			return nil, fmt.Errorf("writing the policy: %w", err)
		}
	}
	return out.Bytes(), nil
}
