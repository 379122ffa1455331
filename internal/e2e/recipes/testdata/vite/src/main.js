document.body.append("first edition: ", await (await fetch("/api/port")).text());
