import { hash, route } from "../core/route";
import { empty, link, type Page } from "../parts/basics";
import { auditPage } from "./audit";
import { causesPage, deadLetters, incidents } from "./causes";
import { deadLetterMembersPage, deadLetterPage } from "./dead-letters";
import { doctorPage } from "./doctor";
import { jobPage } from "./job";
import { incidentMembersPage, jobsPage } from "./jobs";
import { overviewPage } from "./overview";
import { pipelinePage } from "./pipeline";
import { processesPage } from "./processes";
import { topicPage, topicsPage } from "./topics";
import { viewsPage } from "./views";

export function currentPage(): Page {
  const [section, name] = route().path;
  switch (section) {
    case undefined:
      return overviewPage();
    case "pipelines":
      return name === undefined ? overviewPage() : pipelinePage(name);
    case "dead-letters":
      if (name === undefined) return causesPage(deadLetters);
      return name === "members" ? deadLetterMembersPage() : deadLetterPage(name);
    case "incidents":
      return name === undefined ? causesPage(incidents) : incidentMembersPage();
    case "jobs":
      return name === undefined ? jobsPage() : jobPage(name);
    case "processes":
      return processesPage(route().path.slice(1));
    case "topics":
      return name === undefined ? topicsPage() : topicPage(name);
    case "views":
      return viewsPage();
    case "doctor":
      return doctorPage();
    case "audit":
      return auditPage();
    default:
      return { title: "Not found", body: empty("There is no such page", link(hash([]), "Go to the overview")) };
  }
}
