mod forge;
