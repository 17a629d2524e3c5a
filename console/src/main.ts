document.body.textContent = "Pawl";
